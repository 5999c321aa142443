"""Prediction from a finite past: variances, partial autocorrelations and determinants of a process."""
