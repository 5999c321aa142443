"""Which GPUs a worker's processes get. The parent process never loads torch, so a short-lived one counts them."""

import os
import re
import subprocess
import sys

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_COUNT = "import torch; print(torch.cuda.device_count() if torch.cuda.is_available() else 0)"


class NoSuchDevice(Exception):
    """The device is misspelt, or this machine lacks it."""


def use_device(device: str) -> None:
    """Leave only that device visible to the processes that start from now on.

    `cuda:N` is the Nth of the GPUs that were visible before, counted from 0, as in torch.
    """
    if not (match := re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", device)):
        raise NoSuchDevice(f"'{device}' is not a device. Give auto, cpu, cuda or cuda:N.")
    if device == "cpu":
        os.environ[_VISIBLE] = ""
    elif device != "auto":
        number, visible = int(match[1] or 0), os.environ.get(_VISIBLE)
        if number >= (count := gpu_count()):
            found = {0: "no GPU", 1: "only cuda:0"}.get(count, f"only cuda:0 to cuda:{count - 1}")
            within = "" if visible is None else f" within {_VISIBLE}={visible!r}"
            remedy = "Check the driver and that torch was built for CUDA, or give --device cpu."
            raise NoSuchDevice(f"--device {device} is not available: torch finds {found}{within}. {remedy}")
        if match[1]:
            os.environ[_VISIBLE] = visible.split(",")[number].strip() if visible else str(number)


def gpu_count() -> int:
    """The visible GPUs that torch can use. Without torch there are none."""
    if os.environ.get(_VISIBLE) == "":
        return 0
    # -P keeps the working directory off the module path.
    probe = subprocess.run([sys.executable, "-P", "-c", _COUNT], stdout=subprocess.PIPE, check=False)
    return 0 if probe.returncode else int(probe.stdout.split()[-1])
