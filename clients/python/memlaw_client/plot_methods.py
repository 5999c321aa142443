"""The SDK's methods for pictures."""

import base64
from typing import Any

from memlaw_client import job_methods
from memlaw_client.binding import Method
from memlaw_client.contract.jobs import Job
from memlaw_client.contract.plots import FIGURE_1, MEDIA_TYPES, Format, Picture, Plotted
from memlaw_client.flows import Exchange, Flow, job_path
from memlaw_client.job_methods import JobLike
from memlaw_client.sweep_methods import SweepResult


def fetch_picture(exchange: Exchange) -> Flow[Picture]:
    """Whether the service answers at once or with a job."""
    response = yield exchange
    if response.status_code == 202:
        job = yield from job_methods.wait(Job.model_validate_json(response.content))
        response = yield Exchange("GET", job_path(job, "/plot"))
    kind = response.headers.get("Content-Type", "").partition(";")[0]
    format = next((name for name, each in MEDIA_TYPES.items() if each == kind), None)
    return Picture.model_validate({"format": format, "data": base64.b64encode(response.content).decode()})


def plot(
    operation: Plotted, *, format: Format = "png", title: str | None = None, stacked: bool = False, **fields: Any
) -> Flow[Picture]:
    """The picture of an operation, given the fields of its request."""
    return fetch_picture(
        Exchange.post(f"plots/{operation}", fields | {"format": format, "title": title, "stacked": stacked})
    )


def plot_figure_1(*, format: Format = "png", title: str | None = None, stacked: bool = False) -> Flow[Picture]:
    """The paper's Fig. 1, computed afresh."""
    return fetch_picture(Exchange.post(FIGURE_1.name, {"format": format, "title": title, "stacked": stacked}))


def plot_sweep(
    sweep: JobLike | SweepResult,
    *,
    target: str | None = None,
    format: Format = "png",
    title: str | None = None,
    stacked: bool = False,
) -> Flow[Picture]:
    """The picture of a sweep that has ended. For the paper preset it is the paper's Fig. 2."""
    path = job_path(sweep.job if isinstance(sweep, SweepResult) else sweep, "/plot")
    return fetch_picture(
        Exchange("GET", path, query={"target": target, "format": format, "title": title, "stacked": stacked})
    )


class PlotMethods:
    plot = Method(plot)
    plot_figure_1 = Method(plot_figure_1)
    plot_sweep = Method(plot_sweep)
