"""The HTTP service: routes, errors and access."""
