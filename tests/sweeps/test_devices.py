"""Which device a worker takes, and stacks that do not fit on it. Stand-ins play the GPUs."""

import os
import re
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
import torch

from memlaw_service.sweeps.stack import Stack, StoredRun
from memlaw_worker.devices import NoSuchDevice, gpu_count, use_device
from memlaw_worker.training import placement
from memlaw_worker.training.stacks import train_stack
from tests.processes import MEMLAW, Process, Redis, environment, pretend_gpus, run_memlaw, wait_until
from tests.sweeps.support import stack_of


def test_torch_is_asked_for_the_count():
    assert gpu_count() == torch.cuda.device_count()


def test_a_worker_on_cuda_refuses_to_start_without_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = run_memlaw("worker", "--device", "cuda", redis_url="redis://127.0.0.1:1")
    assert result.returncode == 1 and "torch finds no GPU" in result.stderr


@pytest.mark.parametrize(
    ("device", "visible"),
    [("auto", "5,GPU-3b,7"), ("cuda", "5,GPU-3b,7"), ("cuda:0", "5"), ("cuda:1", "GPU-3b"), ("cpu", "")],
)
def test_a_number_counts_within_the_visible_gpus(tmp_path, monkeypatch, device, visible):
    for name, value in pretend_gpus(tmp_path).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(NoSuchDevice, match="only cuda:0 to cuda:2 within"):
        use_device("cuda:3")
    use_device(device)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


def test_auto_keeps_one_process_for_each_gpu(tmp_path):
    with Redis(tmp_path) as store:
        variables = environment(redis_url=store.url) | pretend_gpus(tmp_path)
        with Process([MEMLAW, "worker"], tmp_path / "worker.log", variables) as worker:

            def numbers(count):
                found = re.findall(r"process_ready number=(\d)", worker.log.read_text())
                return len(found) >= count and found

            assert sorted(wait_until(lambda: numbers(3), 60)) == ["0", "1", "2"]
            children = psutil.Process(worker.process.pid).children()
            assert sum("spawn_main" in " ".join(child.cmdline()) for child in children) == 3


def test_processes_take_the_gpus_in_turn(monkeypatch):
    cuda = Mock(device_count=lambda: 2)
    monkeypatch.setattr(placement, "torch", Mock(cuda=cuda))
    monkeypatch.setattr(placement, "train_stack", Mock())
    for process in range(3):
        placement.train_on_own_device(process, 0, b"", int)
    assert [call.args for call in cuda.set_device.call_args_list] == [(0,), (1,), (0,)]


def throw(error):
    raise error


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda: throw(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")),
        lambda: throw(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")),
        lambda: torch.empty(2**58),
        lambda: np.empty(2**58),
    ],
    ids=["allocator", "cublas", "torch", "numpy"],
)
def test_a_stack_out_of_memory_is_split_and_only_a_run_too_large_fails(monkeypatch, exhaust):
    line = stack_of(models="gated", widths=[2, 3, 9], seeds=[4, 5, 6], steps=3).model_dump_json().encode()

    def cramped(first, line, check):
        stack = Stack.model_validate_json(line)
        if sum(cell.width for cell in stack.cells) * len(stack.seeds) > 6:
            exhaust()
        return train_stack(first, line, check)

    monkeypatch.setattr(placement, "train_stack", cramped)
    whole, parts = (
        [StoredRun.model_validate_json(row).run for row, _ in rows]
        for rows in (train_stack(10, line, int), placement.train_on_own_device(0, 10, line, int))
    )
    assert [(run.index, run.hash) for run in parts] == [(run.index, run.hash) for run in whole]
    assert [run.unexplained for run in parts[:6]] == pytest.approx([run.unexplained for run in whole[:6]], rel=1e-12)
    assert [run.error.code for run in parts[6:]] == ["out_of_memory"] * 3


def test_another_failure_is_not_taken_for_a_lack_of_memory(monkeypatch):
    monkeypatch.setattr(placement, "train_stack", Mock(side_effect=RuntimeError("shapes differ")))
    with pytest.raises(RuntimeError, match="shapes differ"):
        placement.train_on_own_device(0, 0, b"", int)
