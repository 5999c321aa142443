"""The look-back window of a linear model that is learned from a series."""
