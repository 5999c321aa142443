"""From observed values to a law."""
