"""Whole models through the command: time and peak memory, with no law and against several."""

import json
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from benchmarks.timing import command_memory, timed

Tensors = dict[str, np.ndarray]


def _steps(rng: np.random.Generator, count: int) -> np.ndarray:
    """The usual start, from 0.001 to 0.1."""
    return np.exp(rng.uniform(np.log(1e-3), np.log(0.1), count))


def mamba(rng: np.random.Generator, channels: int = 1536) -> Tensors:
    """The usual start, moved at random so that all decays differ, as they do after training."""
    A_log = np.log(np.arange(1, 17)) + rng.normal(0, 0.5, (channels, 16))
    return {"A_log": A_log, "dt_proj.bias": np.log(np.expm1(_steps(rng, channels)))}


def mamba2(rng: np.random.Generator) -> Tensors:
    return {"A_log": np.log(rng.uniform(1, 16, 80)), "dt_bias": np.log(np.expm1(_steps(rng, 80)))}


def s4d(rng: np.random.Generator) -> Tensors:
    real, imag = rng.normal(0, 0.5, (2, 256, 32))
    return {
        "log_A_real": np.log(0.5) + real,
        "A_imag": np.pi * np.arange(32) + imag,
        "log_dt": np.log(_steps(rng, 256)),
    }


def lru(rng: np.random.Generator) -> Tensors:
    sizes = np.sqrt(rng.uniform(0.9**2, 0.999**2, 1024))
    return {"nu_log": np.log(-np.log(sizes)), "theta_log": np.log(rng.uniform(0, 2 * np.pi, 1024))}


def save(layer: Callable[[], Tensors], count: int, path: Path) -> None:
    layers = {f"layers.{index}.mixer.{name}": each for index in range(count) for name, each in layer().items()}
    save_file({name: each.astype(np.float32) for name, each in layers.items()}, path)


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    d, alpha = (f"{each:.2f}" for each in (rng.uniform(0.2, 0.45), rng.uniform(0.7, 1.5)))
    usual = ["", f"--d {d}", f"--alpha {alpha} --horizon 1024"]
    more = [f"--d {d} --ar 0.5 --ma 0.3", "--pole 0.5 0.3", f"--alpha {alpha}", f"--alpha {alpha} --horizon 65536"]
    for title, layer, count, laws in [
        ("Mamba, 24 layers of 1,536 × 16", mamba, 24, usual + more),
        ("Mamba, 64 layers of 8,192 × 16", partial(mamba, channels=8192), 64, usual[:1]),
        ("Mamba-2, 64 layers of 80 heads", mamba2, 64, usual),
        ("S4D, 6 layers of 256 × 32", s4d, 6, usual),
        ("LRU, 6 layers of 1,024", lru, 6, usual),
    ]:
        print(title)
        with tempfile.TemporaryDirectory() as folder:
            path, output = Path(folder, "model.safetensors"), Path(folder, "reply.json")
            save(partial(layer, rng), count, path)
            for law in laws:
                arguments = ["audit", str(path), "--json", *law.split()]
                before = sum(os.times()[2:4])
                seconds, megabytes = timed(partial(command_memory, arguments, str(output)))
                assert len(json.loads(output.read_text())["layers"]) == count
                times = f"{seconds:6.1f} s, {sum(os.times()[2:4]) - before:5.1f} s on the processor,"
                print(f"  {law or 'no law':<34}{times}{megabytes:5} MB", flush=True)
