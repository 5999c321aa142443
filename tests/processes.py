"""Real processes on loopback, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import redis

ROOT = Path(__file__).resolve().parents[1]
MEMLAW = str(Path(sys.executable).with_name("memlaw"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return result


def environment(**settings):
    """This process's environment without its memlaw settings, and with the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MEMLAW_")}
    return inherited | {f"MEMLAW_{name.upper()}": str(value) for name, value in settings.items()}


def pretend_gpus(folder):
    """Variables under which a worker finds a stand-in for torch, which counts the GPUs in CUDA_VISIBLE_DEVICES."""
    (folder / "torch.py").write_text(
        "import os, types\n"
        "count = len(os.environ['CUDA_VISIBLE_DEVICES'].split(','))\n"
        "cuda = types.SimpleNamespace(is_available=lambda: True, device_count=lambda: count)\n"
    )
    paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(paths), "CUDA_VISIBLE_DEVICES": "5,GPU-3b,7"}


def run_memlaw(*arguments, stdin=None, **settings):
    command = [MEMLAW, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, env=environment(**settings), capture_output=True, text=True, timeout=120
    )


def fuzz(service, folder, *options, examples=12, phases="fuzzing", seconds=300):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", checks]
    command += ["--seed", "1", "--max-examples", str(examples), "--phases", phases, "--suppress-health-check", "all"]
    result = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True, timeout=seconds)
    assert result.returncode == 0, result.stdout[-4000:]


class Process:
    """A command in a process group of its own, so that its children can be cleaned up with it."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = [str(part) for part in command], Path(log), env
        self._groups = []

    def is_ready(self):
        return True

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, start_new_session=True)
        self._groups.append(self.process)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), 60)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        """kill -9 of the main process alone."""
        self.process.kill()
        self.process.wait()

    def signal_group(self, number):
        os.killpg(self.process.pid, number)

    def kill_with_children(self):
        while self._groups:
            leader = self._groups.pop()
            # Workers have process groups of their own.
            for child in psutil.Process(leader.pid).children() if leader.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            with suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGKILL)
            leader.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill_with_children()


class HttpProcess(Process):
    def __init__(self, command, log, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__([*command, "--port", self.port], log, env)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz")


class Service(HttpProcess):
    def __init__(self, folder, **settings):
        super().__init__([MEMLAW, "serve", "--data-dir", folder / "data"], folder / "api.log", environment(**settings))


class Worker(Process):
    def __init__(self, log, *options, **settings):
        super().__init__([MEMLAW, "worker", "--concurrency", 1, *options], log, environment(**settings))

    def is_ready(self):
        return self.log.read_text().count("worker_ready") == len(self._groups)


class Redis(Process):
    PASSWORD = "store-password"

    def __init__(self, folder, options=None):
        self.port = port = free_port()
        self.url = f"redis://:{self.PASSWORD}@127.0.0.1:{port}/0"
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--requirepass", self.PASSWORD]
        options = [*durable, *(options or [])]
        place = ["--bind", "127.0.0.1", "--port", port, "--dir", folder]
        super().__init__([find_tool("redis-server"), *options, *place], folder / "redis.log")

    def is_ready(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url, retry=None) as client:
            return client.ping()


def find_tool(name, required=True):
    path = shutil.which(name, path=os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]]))
    assert path or not required, f"{name} is missing: run `make tools`"
    return path


class Stack:
    """A service with somewhere to run its jobs: its own children, or Redis and a Celery worker."""

    def __init__(self, mode, folder, redis_options=None, **settings):
        self.redis = Redis(folder, redis_options) if mode == "celery" else None
        self.settings = settings | ({"redis_url": self.redis.url} if self.redis else {"embedded_workers": 1})
        self.service = Service(folder, **self.settings)
        self.worker = Worker(folder / "worker.log", **self.settings) if self.redis else None
        self.url = self.service.url

    def worker_children(self):
        """The processes that run lines."""
        parent, mark = (self.worker, "spawn_main") if self.worker else (self.service, "embedded regular")
        return [child for child in psutil.Process(parent.process.pid).children() if mark in " ".join(child.cmdline())]

    def __enter__(self):
        with ExitStack() as stack:
            for process in filter(None, (self.redis, self.service, self.worker)):
                stack.callback(process.kill_with_children)
                process.start()
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()
