"""The layers of trained state-space models: what they can reach, and how to start them."""
