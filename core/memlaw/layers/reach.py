"""How far back each layer of a model reaches, and what its channels can do for a law together."""

import math

import numpy as np

from memlaw.errors import InputError, inside
from memlaw.laws.kinds import LawLike, as_law
from memlaw.layers.audit import Auditor
from memlaw.layers.channels import Channels, channels_of
from memlaw.layers.checkpoints import Checkpoint, read_checkpoint
from memlaw.layers.tensors import Source
from memlaw.outcomes import Unresolved, ceiling
from memlaw.printing import Result

_FORGOTTEN = 0.01  # the share of a state that is left at a layer's reach
_SCORED_STATES = 512  # in all the channels that are scored alone,
_FEWEST_SCORED = 9  # unless that leaves fewer channels than this


class LayerAudit(Result):
    """One layer of a model, as `audit_checkpoint` gives it.

    A mode's timescale is 1/rate, the steps in which it fades by the factor e. The step of Mamba and Mamba-2 depends on
    the input, and all of this holds at the step that the bias alone gives. The risks are None without a law.

    Attributes
    ----------
    name : str
        The prefix of its tensors.
    kind : str
        Such as ``mamba``, ``mamba2``, ``s4d`` or ``lru``.
    channels : int
        Its channels, or Mamba-2's heads. An LRU is one channel.
    modes : int
        The modes of one channel.
    timescales : list of float
        The shortest, the 10th, 50th and 90th percentiles, and the longest.
    margin : float
        The slowest rate.
    reach : float
        Beyond this lag, every mode has faded to less than 1%.
    median_reach : float
        The same for the median channel.
    risk : float or Unresolved or None
        No weights on all its decays together have less excess risk.
    readout_risk : float or Unresolved or None
        The excess risk of good weights of moderate size, on up to 256 of those decays.
    channels_scored : int or None
        So many channels were also scored alone. They are evenly spaced in the order of their margins.
    best_channel_risk, median_channel_risk, worst_channel_risk : float or Unresolved or None
        Among those, the least risk of any weights on one channel's decays.

    Examples
    --------
    >>> import memlaw
    >>> (layer,) = memlaw.audit_checkpoint({"nu_log": [-6.0, -3.0], "theta_log": [-4.0, -1.0]}).layers
    >>> layer.kind, round(layer.timescales[-1]), round(layer.reach)
    ('lru', 403, 1858)
    """

    name: str
    kind: str
    channels: int
    modes: int
    timescales: list[float]
    margin: float
    reach: float
    median_reach: float
    risk: float | Unresolved | None = None
    readout_risk: float | Unresolved | None = None
    channels_scored: int | None = None
    best_channel_risk: float | Unresolved | None = None
    median_channel_risk: float | Unresolved | None = None
    worst_channel_risk: float | Unresolved | None = None


class CheckpointAudit(Result):
    """The recurrent layers of a model, as `audit_checkpoint` gives them.

    Attributes
    ----------
    layers : list of LayerAudit
        In the order of their names, with 2 before 10.
    skipped : dict
        For each layer that has timescales which were not read, the reason.
    zero_risk : float or None
        The excess risk of predicting zero, with which to compare the layers' risks.

    Examples
    --------
    >>> import memlaw
    >>> found = memlaw.audit_checkpoint({"A_log": [0.0, 1.0], "dt_bias": [-5.0, -2.0]}, memlaw.Fractional(0.3))
    >>> len(found.layers), found.skipped, round(found.zero_risk, 3)
    (1, {}, 0.316)
    """

    layers: list[LayerAudit]
    skipped: dict[str, str]
    zero_risk: float | Unresolved | None = None


def audit_checkpoint(
    checkpoint: Source | Checkpoint, law: LawLike | None = None, *, horizon: int | None = None
) -> CheckpointAudit:
    """Says how far back each recurrent layer of a model reaches, and how well its timescales suit a memory.

    Parameters
    ----------
    checkpoint : path or dict or Checkpoint
        A safetensors file, a folder of them, a state dict, or what `read_checkpoint` made of one.
    law : Law, optional
        A memory to score each layer against.
    horizon : int, optional
        Count only the lags up to this one. It needs a law that reads innovations. At most 65,536.

    Returns
    -------
    CheckpointAudit

    Examples
    --------
    >>> import memlaw
    >>> state = {"mixer.A_log": [0.0, 0.0, 1.0], "mixer.dt_bias": [-5.0, -2.0, -1.0]}
    >>> (layer,) = memlaw.audit_checkpoint(state, memlaw.Fractional(0.3)).layers
    >>> print(f"{layer.best_channel_risk:.3f} for the best head, and {layer.risk:.3f} for all")
    0.023 for the best head, and 0.002 for all
    """
    auditor = auditor_for(law, None, horizon)
    found = checkpoint if isinstance(checkpoint, Checkpoint) else read_checkpoint(checkpoint)
    layers = []
    for name, layer in found.layers.items():
        with inside(name or "checkpoint"):
            channels = channels_of(**layer)
        layers.append(audit_layer(name, channels, auditor))
    return CheckpointAudit(layers, found.skipped, auditor.zero_risk if auditor else None)


def auditor_for(law: LawLike | None, gain: float | None, horizon: int | None) -> Auditor | None:
    if law is not None:
        return Auditor(as_law(law), gain, horizon)
    if horizon is not None or gain is not None:
        raise InputError("missing_field", "law", "A horizon or a gain means nothing without a law.", "Give a law too.")
    return None


def audit_layer(name: str, channels: Channels, auditor: Auditor | None) -> LayerAudit:
    modes, margins, count = channels.modes, channels.margins, len(channels)
    timescales = np.percentile(1 / modes.rates, [0, 10, 50, 90, 100]).tolist()
    reaches = -math.log(_FORGOTTEN) / margins
    reach = timescales, float(margins.min()), float(reaches.max()), float(np.median(reaches))
    own = name, channels.kind, count, len(modes) // count, *reach
    if auditor is None:
        return LayerAudit(*own)
    scored = min(max(_SCORED_STATES * count // modes.states, _FEWEST_SCORED), count)
    chosen = np.argsort(margins)[np.linspace(0, count - 1, scored).round().astype(int)]
    risk, _, readout_risk = auditor.scores(modes)
    alone = sorted((auditor.least_risk(channels[index]) for index in chosen), key=ceiling) if count > 1 else [risk]
    return LayerAudit(
        *own, auditor.capped(risk, alone[0]), readout_risk, scored, alone[0], alone[scored // 2], alone[-1]
    )
