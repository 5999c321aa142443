"""Fractional differencing as a step of a scikit-learn pipeline. It needs the extra: pip install 'memlaw[sktime]'."""

from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from memlaw.forecasting.difference import Differencer
from memlaw.numerics.arrays import Floats
from memlaw.series.aligned import in_order
from memlaw.series.estimate import estimate_memory

_HEAD = 8  # rows by which the fitted table is known again


class FractionalDifference(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Applies (1 − B)^d to each column, where B is the lag. Rows are steps in time, oldest first, and none is lost.

    A column counts as constant before its first fitted value. A table that begins as the fitted one did starts from
    there. Any other is taken to follow the fitted one, as a test set does, and so has its whole past.

    Parameters
    ----------
    d : float or "auto"
        From −2½ to 2½. With "auto", each column gets the d of its own memory, which leaves it short memory.

    Attributes
    ----------
    d_ : ndarray
        That of each column.

    Examples
    --------
    >>> from memlaw.sklearn import FractionalDifference
    >>> FractionalDifference(d=0.5).fit_transform([[10.0], [11.0], [11.0]]).round(6).ravel().tolist()
    [0.0, 1.0, 0.5]
    """

    def __init__(self, d: float | Literal["auto"] = 0.4) -> None:
        self.d = d

    def fit(self, X: Any, y: Any = None) -> "FractionalDifference":
        """Remember where each column starts and ends.

        Parameters
        ----------
        X : array_like
            A row for each step.
        y : None
            Unused.
        """
        table = validate_data(self, in_order(X, may_sort=False), dtype=np.float64)
        self.d_ = np.array([estimate_memory(each).d if self.d == "auto" else self.d for each in table.T], dtype=float)
        self.first_, differencers = table[0].copy(), [Differencer(d) for d in self.d_.tolist()]
        outputs = [each.update(column) for each, column in zip(differencers, (table - self.first_).T, strict=True)]
        self.heads_ = table[:_HEAD].copy(), np.transpose(outputs)[:_HEAD].copy()
        self.states_ = [each.state for each in differencers]
        return self

    def transform(self, X: Any) -> Floats:
        """The differences.

        Parameters
        ----------
        X : array_like
            A row for each step.
        """
        check_is_fitted(self)
        table = validate_data(self, in_order(X, may_sort=False), dtype=np.float64, reset=False)
        return self._filtered(table - self.first_, 1, _begins_with(table, self.heads_[0]))

    def inverse_transform(self, X: Any) -> Floats:
        """The values that have these differences.

        Parameters
        ----------
        X : array_like
            What `transform` gave.
        """
        check_is_fitted(self)
        table = check_array(X, dtype=np.float64)
        return self._filtered(table, -1, _begins_with(table, self.heads_[1])) + self.first_

    def _filtered(self, table: Floats, sign: int, is_from_the_start: bool) -> Floats:
        columns = zip(self.d_.tolist(), self.states_, table.T, strict=True)
        return np.transpose(
            [Differencer(sign * d, None if is_from_the_start else state).update(each) for d, state, each in columns]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's one way to say that an output depends on the other rows and on their order.
        tags.non_deterministic = True
        return tags


def _begins_with(table: Floats, head: Floats) -> bool:
    return np.array_equal(table[: len(head)], head[: len(table)])
