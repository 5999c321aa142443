"""Parameter counts and risk scales of the three model classes (F.3 to F.6)."""

import math
from typing import Literal

from memlaw.errors import InputError, require_between, require_whole
from memlaw.printing import Result

ClassName = Literal["unrestricted", "low_rank", "shared_subspace"]


class ModelClass(Result):
    """What it costs to estimate a matrix memory within one class of models.

    The scales hold up to constants that the paper does not give, so they are not bounds. Those for exponential heads
    need a cap on the number of heads and on their decays, and their constants depend on both caps.

    Attributes
    ----------
    name : {"unrestricted", "low_rank", "shared_subspace"}
        Each head has any matrix, or one of low rank, or one within subspaces that all heads share.
    parameters : int
        p, the dimension of the class.
    risk : float
        p·σ²/T, the excess risk of an efficient fit to a long series.
    lower_scale : float
        (87): no estimator beats a multiple of this.
    lower_threshold_scale : float
        (86): that holds once the length passes a multiple of this.
    upper_threshold_scale : float
        Λ²·p: past a multiple of this length less the context, least squares reaches a multiple of `risk` (Thm. 39).
    subspace_lower_scale : float
        Thm. 37: learning one shared subspace alone costs a multiple of this. It is 0 at full width.
    subspace_threshold_scale : float
        That holds once the length passes a multiple of this.
    exponential_parameters : int
        Prop. 41: the dimension of the class if each head is one learned decay.
    exponential_upper_scale : float
        Cor. 42: least squares on such heads reaches a multiple of this, once the length less the context passes a
        multiple of `exponential_parameters`. Neither multiple grows with the context.
    exponential_threshold_scale : float
        Prop. 43: past a multiple of this length, `lower_scale` binds such heads too.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> shared = multivariate.model_classes(dimension=20, heads=4, width=3, length=10_000)[-1]
    >>> shared.name, shared.parameters, shared.risk
    ('shared_subspace', 138, 0.0138)
    """

    name: ClassName
    parameters: int
    risk: float
    lower_scale: float
    lower_threshold_scale: float
    upper_threshold_scale: float
    subspace_lower_scale: float
    subspace_threshold_scale: float
    exponential_parameters: int
    exponential_upper_scale: float
    exponential_threshold_scale: float


def shared_parameters(dimension: int, heads: int, width: int, head_parameters: int) -> int:
    """(97). At full width it is the unrestricted count."""
    return 2 * width * (dimension - width) + heads * (width**2 + head_parameters)


def require_width(width: int, dimension: int) -> None:
    require_whole("width", width, 1, 10**6)
    if width > dimension:
        cause = f"A subspace of {dimension} series cannot be {width} wide."
        raise InputError("out_of_range", "width", cause, f"Give at most {dimension}.")


def model_classes(
    dimension: int,
    heads: int,
    width: int,
    length: int,
    *,
    head_parameters: int = 0,
    variance: float = 1.0,
    envelope: float = 1.0,
    context: int = 0,
) -> list[ModelClass]:
    """How many parameters, and how much estimation risk, low rank and shared subspaces save.

    With n series, Q heads and the width r, the matrices have Q·n² parameters if they are unrestricted, Q·r·(2n − r) at
    rank r, and 2r·(n − r) + Q·r² in shared subspaces, which is (97).

    Parameters
    ----------
    dimension : int
        n, the number of series.
    heads : int
        Q, the number of heads.
    width : int
        r, at most n.
    length : int
        T, the number of rows to fit.
    head_parameters : int
        How many parameters each head has of its own: 0 if it is fixed, and 1 for a learned decay.
    variance : float
        σ², the variance of the innovations.
    envelope : float
        Λ of (88). Only `upper_threshold_scale` depends on it.
    context : int
        L, the number of first rows that serve only as the past of the others. Only `exponential_upper_scale` depends
        on it.

    Returns
    -------
    list of ModelClass
        Unrestricted, low rank and shared. The low-rank class contains the shared one, and has its lower scales.

    Examples
    --------
    >>> from memlaw import multivariate
    >>> {each.name: each.parameters for each in multivariate.model_classes(20, heads=4, width=3, length=10_000)}
    {'unrestricted': 1600, 'low_rank': 444, 'shared_subspace': 138}
    """
    require_width(width, dimension)
    require_between("variance", variance, 1e-100, 1e100)
    require_whole("length", length, 1, 10**15)
    require_whole("context", context, 0, length - 1)

    def row(name: ClassName, in_matrices: int, packed: int) -> ModelClass:
        parameters, with_decays = in_matrices + heads * head_parameters, in_matrices + heads
        subspace = packed * (dimension - packed)
        return ModelClass(
            name,
            parameters,
            risk=parameters * variance / length,
            lower_scale=variance * shared_parameters(dimension, heads, packed, 0) / length,
            lower_threshold_scale=heads * (packed + 1 + math.log(heads * packed)) + subspace,
            upper_threshold_scale=envelope**2 * parameters,
            subspace_lower_scale=variance * subspace / length,
            subspace_threshold_scale=float(subspace),
            exponential_parameters=with_decays,
            exponential_upper_scale=variance * with_decays / (length - context),
            exponential_threshold_scale=float(heads * packed**2 + subspace),
        )

    return [
        row("unrestricted", heads * dimension**2, dimension),
        row("low_rank", heads * width * (2 * dimension - width), width),
        row("shared_subspace", shared_parameters(dimension, heads, width, 0), width),
    ]
