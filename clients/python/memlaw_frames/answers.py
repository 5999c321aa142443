"""The answers for a panel."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


class Panel(dict[Any, T]):
    """The answer for each series of a panel, by its name. A series that failed is in `errors` instead.

    Attributes
    ----------
    errors : dict
        The error of each series that failed.

    Examples
    --------
    >>> import memlaw
    >>> good = memlaw.simulate(memlaw.Fractional(0.3), 2000, seed=1).values[0]
    >>> found = memlaw.estimate_memory({"good": good, "flat": [1.0] * 50})
    >>> found["good"].memory, found.errors["flat"].code
    ('long', 'constant_series')
    """

    def __init__(self) -> None:
        super().__init__()
        self.errors: dict[Any, Exception] = {}

    def fill(self, panel: Mapping[Any, Any], answer: Callable[[Any, Any], T], refusal: type[Exception]) -> "Panel[T]":
        """Answer for each series in turn. A terminal or a notebook shows the progress.

        Parameters
        ----------
        panel : dict
            What to answer for, by name.
        answer : callable
            Takes a name and its entry.
        refusal : type
            The errors that fail one series alone.
        """
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        is_seen = console.is_terminal or console.is_jupyter
        for name, series in track(panel.items(), "Series", console=console, transient=True, disable=not is_seen):
            try:
                self[name] = answer(name, series)
            except refusal as error:
                # A traceback would keep the series' arrays alive.
                error.__context__ = None
                self.errors[name] = error.with_traceback(None)
        return self

    def __missing__(self, name: Any) -> T:
        raise self.errors.get(name) or KeyError(name)

    def __repr__(self) -> str:
        failed = "".join(f"\n{name!r} failed: {error}" for name, error in list(self.errors.items())[:10])
        return f"Panel of {len(self):,} answers and {len(self.errors):,} errors{failed}"


def model_of(models: Any, name: Any) -> Any:
    """The model for one series of a panel, where each may have its own, or an estimate that holds it."""
    if not isinstance(models, Mapping) or "version" in models:
        return models
    if name not in models:
        raise KeyError(name)
    found = models[name]
    return found.get("model", found) if isinstance(found, Mapping) else getattr(found, "model", found)
