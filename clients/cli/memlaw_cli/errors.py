"""A failure that the user can fix. It is printed without a traceback."""


class UsageError(Exception):
    pass
