"""Kernels that a finite recurrence generates."""
