"""A service with other constants than its own."""

import os

from tests.processes import Service


def service_with(folder, constants, code="", **settings):
    """`constants` are named as "pool.IDLE_SECONDS", within the API's package. `code` runs in each of its processes."""
    lines = [code, "import sys"]
    for name, value in constants.items():
        module = name.partition(".")[0]
        lines.append(f"if 'serve' in sys.orig_argv: from memlaw_service.api import {module}; {name} = {value!r}")
    (folder / "sitecustomize.py").write_text("\n".join(lines))
    service = Service(folder, **settings)
    service.env["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    return service
