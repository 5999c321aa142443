"""Layers in plain PyTorch, from their published definitions, and a way to run an export in each."""

import numpy as np
import torch
from scipy import signal
from torch import nn


def _parameters(layer, **shapes):
    for name, shape in shapes.items():
        layer.register_parameter(name, nn.Parameter(torch.empty(shape)))


class S4d(nn.Module):
    """Gu, Gupta, Goel and Ré (2022) with zero-order hold. N counts both modes of each conjugate pair."""

    def __init__(self, d_model, N):
        super().__init__()
        modes = (d_model, N // 2)
        _parameters(self, log_dt=d_model, log_A_real=modes, A_imag=modes, C=(*modes, 2))

    def kernel(self, length):
        A = torch.complex(-self.log_A_real.exp(), self.A_imag)
        held = A * self.log_dt.exp()[:, None]
        weights = torch.complex(self.C[..., 0], self.C[..., 1]) * (held.exp() - 1) / A
        return 2 * (weights[..., None] * (held[..., None] * torch.arange(length)).exp()).sum(1).real

    def forward(self, inputs):
        kernel = self.kernel(len(inputs)).double().numpy().T
        return torch.tensor(signal.fftconvolve(kernel, inputs.double().numpy(), axes=0)[: len(inputs)])


class Lru(nn.Module):
    """Orvieto and others (2023), with the input normalised by gamma."""

    def __init__(self, d_model, d_hidden):
        super().__init__()
        _parameters(self, nu_log=d_hidden, theta_log=d_hidden, gamma_log=d_hidden, D=d_model)
        inward, outward = (d_hidden, d_model), (d_model, d_hidden)
        _parameters(self, B_re=inward, B_im=inward, C_re=outward, C_im=outward)

    def forward(self, inputs):
        decays = torch.complex(-self.nu_log.exp(), self.theta_log.exp()).exp()
        B = torch.complex(self.B_re, self.B_im) * self.gamma_log.exp()[:, None]
        states = [0]
        for inflow in inputs.to(B.dtype) @ B.T:
            states.append(decays * states[-1] + inflow)
        return (torch.stack(states[1:]) @ torch.complex(self.C_re, self.C_im).T).real + self.D * inputs


def _mamba(**config):
    from transformers import MambaConfig
    from transformers.models.mamba.modeling_mamba import MambaMixer

    return MambaMixer(MambaConfig(**config), 0).eval()


def loaded(format, found, state=None):
    layer = {"s4d": S4d, "lru": Lru, "mamba": _mamba}[format](**found.config)
    layer.to(torch.float64 if found.precision == "float64" else torch.float32)
    state = state or {name: torch.tensor(np.array(each)) for name, each in found.parameters.items()}
    layer.load_state_dict(state, strict=True)
    return layer


@torch.no_grad()
def outputs(format, found, inputs, state=None):
    """Time × channels, in the arithmetic that the export is for. SciPy's delay of a step is taken out."""
    real, whole = (np.float64, np.complex128) if found.precision == "float64" else (np.float32, np.complex64)
    inputs, given = inputs.astype(real), {name: np.array(each, real) for name, each in found.parameters.items()}
    if format == "scipy":
        return signal.dlsim(signal.dlti(*given.values(), dt=1), np.vstack([inputs, 0 * inputs[:1]]))[1][1:]
    if format == "sections":
        weights, decays = (np.atleast_2d(given[f"{n}_real"] + 1j * given[f"{n}_imag"]) for n in ("weights", "decays"))
        sums = [
            sum(signal.lfilter(whole([w]), whole([1, -x]), column).real for w, x in zip(*modes, strict=True))
            for column, *modes in zip(inputs.T, weights, decays, strict=True)
        ]
        return np.array(sums, float).T
    layer, inputs = loaded(format, found, state), torch.tensor(inputs)
    return (layer(inputs[None])[0] if format == "mamba" else layer(inputs)).double().numpy()


def impulse_responses(format, found, length, channels=1, state=None):
    """Channels × lags."""
    return outputs(format, found, np.eye(length, 1) * np.ones(channels), state).T
