"""How distinguishable a law is from white noise."""
