"""A table that cannot be read without a guess."""

from typing import Literal


class TableError(ValueError):
    """`options` are the choices that could settle it. Each interface has its own way to ask for them."""

    def __init__(self, message: str, *options: Literal["column", "decimal"]) -> None:
        super().__init__(message)
        self.options = options
