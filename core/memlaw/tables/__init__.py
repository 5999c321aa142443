"""Reads a series from a table as people save it."""
