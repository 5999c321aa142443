"""Forecasts of a series, and filters that run along one."""
