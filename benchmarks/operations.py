"""Every operation and feature through every interface, in about twenty minutes. MEMLAW_BENCH_ONLY=pattern picks some.

The baseline is what any JSON service needs for the same messages: json.dumps and json.loads of both, and an empty call.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from safetensors.numpy import save_file

from benchmarks.cases import SIZES, Body, cases
from benchmarks.features import features
from benchmarks.timing import command_memory, timed
from memlaw_client import Client
from memlaw_client.calls import call
from memlaw_client.contract.plots import is_plot
from memlaw_client.flows import Exchange
from memlaw_client.plot_methods import fetch_picture
from memlaw_service.operations.registry import HANDLERS, TooCostly, answer_within, to_json
from tests.processes import MEMLAW, Service

_HEADERS = {"Content-Type": "application/json", "Prefer": "wait=60"}


def run(seed: int) -> None:
    only = os.environ.get("MEMLAW_BENCH_ONLY", "")
    requests = {title: each for title, each in (cases(seed) | features(seed)).items() if re.search(only, title)}
    for name, command in [
        ("import numpy", [sys.executable, "-c", "import numpy"]),
        ("memlaw --help", [MEMLAW, "--help"]),
    ]:
        print(f"  {name}: {1e3 * timed(lambda command=command: subprocess.check_output(command), 15)[0]:.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        if plain := {name: each for name, each in requests.items() if name in HANDLERS}:
            _first_requests(Path(folder), plain)
        with (
            Service(Path(folder)) as service,
            Client(service.url) as client,
            httpx.Client(base_url=service.url, timeout=70) as http,
        ):
            empty = _typical(lambda: http.get("/healthz"))
            print("  ms: estimate, library, HTTP, SDK, command, baseline; then the command's peak MB")
            for title, bodies in requests.items():
                for size, body in zip(SIZES[-len(bodies) :], bodies, strict=True):
                    line = _line(title.partition(":")[0], body, http, client, empty, Path(folder))
                    print(f"  {title:34} {size:8}", line, flush=True)


def _typical(action: Callable[[], object]) -> float:
    first, _ = timed(action)
    return first if first > 1.5 else timed(action, 1 if first > 0.3 else 5)[0]


def _line(name: str, body: Body, http: httpx.Client, client: Client, empty: float, folder: Path) -> str:
    handler, content = HANDLERS[name], json.dumps(body).encode()
    request, estimate = handler.operation.request.model_validate_json(content), answer_within(name, content, -1)
    assert isinstance(estimate, TooCostly), estimate
    reply = json.loads(to_json(handler.run(request)))

    def flow() -> Any:
        return fetch_picture(Exchange.post(name, body)) if is_plot(name) else call(handler.operation, **body)

    library = _typical(lambda: handler.run(request))
    over_http = _typical(lambda: http.post(f"/v1/{name}", content=content, headers=_HEADERS).raise_for_status())
    sdk = _typical(lambda: client.run(flow()))
    arguments = _arguments(name, body, folder)
    command, megabytes = timed(lambda: command_memory(arguments))
    baseline = empty + _typical(lambda: json.loads(json.dumps([body, reply])))
    figures = "".join(
        f"{1e3 * each:9.{int(each < 0.1)}f}" for each in (estimate.seconds, library, over_http, sdk, command, baseline)
    )
    # A call that overruns becomes a job after 3 s, so between these either side is right.
    is_misplaced = (library > 3 and estimate.seconds <= 1) or (library < 0.2 and estimate.seconds > 1)
    return f"{figures}{megabytes:6}" + "  on the wrong side of the job line" * is_misplaced


def _arguments(name: str, body: Body, folder: Path) -> list[str]:
    """A table is read by the command that differences it by 0."""
    if name == "plots/figure-1":
        return ["figure", "1", "--output", f"{folder}/figure.{body['format']}"]
    if name == "read-table":
        (folder / "table.csv").write_text(body["text"])
        return ["difference", f"{folder}/table.csv", "--d", "0"]
    arguments = [*name.removeprefix("plots/").split("/"), "--json", *["--plot", f"{folder}/plot.png"] * is_plot(name)]
    for field, value in body.items():
        if field == "series":
            arguments.insert(arguments.index("--json"), _series_file(body, folder))
        elif field == "filters":
            np.save(folder / "filters.npy", value)
            arguments.insert(arguments.index("--json"), f"{folder}/filters.npy")
        elif field == "layers":
            arguments.insert(arguments.index("--json"), _checkpoint(value, folder))
        elif field in ("times", "regressors"):
            arguments += [f"--regressor={each}" for each in value if field == "regressors"]
        elif value is True:
            arguments.append(f"--{field.replace('_', '-')}")
        elif isinstance(value, dict):
            (folder / f"{field}.json").write_text(json.dumps(value))
            arguments += [f"--{field}", f"@{folder}/{field}.json"]
        else:
            arguments += [f"--{field.replace('_', '-')}", *map(str, value if isinstance(value, list) else [value])]
    return arguments


def _series_file(body: Body, folder: Path) -> str:
    path = folder / "series.csv"
    if "times" in body:
        columns = {"date": body["times"], "value": body["series"]} | body.get("regressors", {})
        rows = [columns, *zip_longest(*columns.values(), fillvalue="")]
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    else:
        np.savetxt(path, body["series"], delimiter=",", fmt="%.17g")
    return str(path)


def _checkpoint(layers: Body, folder: Path) -> str:
    """Of Mamba layers."""
    names = {"A_log": "A_log", "dt_bias": "dt_proj.bias"}
    tensors = {f"{name}.{names[field]}": np.array(layer[field]) for name, layer in layers.items() for field in names}
    save_file(tensors, path := folder / "model.safetensors")
    return str(path)


def _first_requests(folder: Path, requests: dict[str, list[Body]]) -> None:
    """Each operation's first small request after a start, over the median of five later ones."""
    seconds, service = timed(Service(folder).start)
    ratios = {}
    try:
        with httpx.Client(base_url=service.url, headers=_HEADERS, timeout=70) as http:
            http.get("/readyz")
            for name, (body, *_) in requests.items():
                times = [timed(lambda: http.post(f"/v1/{name}", json=body).raise_for_status())[0] for _ in range(6)]  # noqa: B023
                ratios[name] = times[0] / np.median(times[1:])
    finally:
        service.kill_with_children()
    worst = ", ".join(f"{name} {ratios[name]:.1f}" for name in sorted(ratios, key=ratios.__getitem__)[::-1][:5])
    print(f"  the service starts in {seconds:.1f} s")
    print(f"  first request over a later one: median {np.median(list(ratios.values())):.2f}; highest {worst}")
