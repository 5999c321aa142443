import gc
import signal
from pathlib import Path

import httpx
import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.processes import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C. The processes that the tests interrupt must not inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded to be limited.

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def http(service):
    with httpx.Client(base_url=service.url, timeout=60) as client:
        yield client


@pytest.fixture
def data_file():
    """The path of a published series. They are not ours to ship, so their tests skip without them."""

    def find(name):
        # Where the folder is there, a missing file is a failure, so that CI cannot skip these tests unnoticed.
        if not DATA.parent.exists():
            pytest.skip(f"{name} is not beside the checkout")
        return DATA / name

    return find


@pytest.fixture
def data_series(data_file):
    return lambda name: np.loadtxt(data_file(name), delimiter=",", skiprows=1, usecols=1)


def pytest_collection_modifyitems(items):
    # The jobs' tests mostly wait. Started last, they would leave the other cores idle.
    items.sort(key=lambda item: item.path.parent.name != "jobs")


def pytest_collection_finish():
    # torch, transformers and sktime leave millions of objects, which each full collection would search again.
    gc.freeze()
