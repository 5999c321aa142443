"""Bounds for more than linear recurrences: kernels cut at a context, and gates on the input."""
