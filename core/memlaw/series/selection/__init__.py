"""Which model a series follows, how sure that is, and what the choice costs."""
