"""`memlaw figure`"""

import sys
from pathlib import Path
from typing import Literal

from memlaw_cli.errors import UsageError
from memlaw_cli.files import check_output
from memlaw_cli.following import following
from memlaw_cli.pictures import picture_format, save_picture
from memlaw_client.client import Client
from memlaw_client.contract.plots import FIGURE_1
from memlaw_client.contract.sweeps import SWEEPS
from memlaw_client.job_methods import of_operation


def figure(
    number: Literal[1, 2],
    /,
    *,
    output: Path,
    job: str | None = None,
    target: str | None = None,
    server: str | None = None,
) -> None:
    """Draw one of the paper's two figures from live computation.

    Parameters
    ----------
    number
        1 is the resource laws. 2 is the trained models, and needs the service.
    output
        A file that ends in .png, .svg or .pdf.
    job
        For figure 2: the sweep to draw. Without it the paper preset is trained first, which takes about a minute.
    target
        For figure 2: the target of its first panels. The default is the sweep's first.
    server
        The service's URL. For figure 2 the default is MEMLAW_URL, or else the local service.
    """
    format = picture_format(output)
    check_output(output, None)
    if number == 1:
        if job or target:
            raise UsageError("Figure 1 comes from no sweep. Leave out --job and --target.")
        save_picture(FIGURE_1, {}, output, server)
    else:
        with Client(server) as client:
            current = client.run(of_operation(job, SWEEPS)) if job else client.submit_sweep("paper")
            with following("figure 2", current, output=output, target=target, server=server):
                client.plot_sweep(client.wait(current, progress=True), target=target, format=format).save(output)
    print(f"wrote {output}", file=sys.stderr)
