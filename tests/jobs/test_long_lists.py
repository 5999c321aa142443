"""Each value of a list has the whole time limit, so that no list is too long for it."""

import itertools
import json
import math
import threading
from types import SimpleNamespace

import pytest

import memlaw
from memlaw.numerics.parts import after_each_part
from memlaw_service.operations.lines import answer_line
from memlaw_service.operations.registry import HANDLERS, answer
from memlaw_service.settings import Settings
from memlaw_worker import supervision
from memlaw_worker.supervision import Interrupted, Supervision

# The lengths of multivariate/kl are left out, since the library caps their work in all.
LISTS = {
    (name, field): value
    for name in HANDLERS
    for field, value in HANDLERS[name].example.items()
    if field in ("context", "length", "contraction", "modes", "d", "shift", "heads")
    and isinstance(value, list)
    and not name.startswith(("plots/", "multivariate/kl"))
}


@pytest.mark.parametrize(("name", "field"), LISTS)
def test_each_value_is_a_part(name, field):
    first, ended = LISTS[name, field][0], itertools.count()
    values = [first, first + 1 if isinstance(first, int) else first / 2]
    with after_each_part(ended.__next__):
        reply = json.loads(answer(name, HANDLERS[name].example | {field: values}))
    assert next(ended) == len(reply["rows"]) == 2


def test_so_is_each_estimate_of_a_backtest():
    ended, request = itertools.count(), HANDLERS["backtest"].example
    with after_each_part(ended.__next__):
        answer("backtest", request | {"refit_every": 20, "orders": [0, 0]})
    assert next(ended) == math.ceil((len(request["series"]) - request["window"]) / 20)


@pytest.mark.parametrize("seconds", [[500, 500, 500, 500], [500, 700, 1, 1]])
def test_only_a_value_that_is_too_slow_itself_ends_a_line(monkeypatch, seconds):
    """On a clock that only the values move. Each waits until the watching thread has read it."""
    now, readings, steps, compute = [0.0], threading.Semaphore(0), iter(seconds), memlaw.moved_pole_risk

    def clock():
        if threading.current_thread() is not threading.main_thread():
            readings.release()
        return now[0]

    def slowly(*arguments):
        now[0] += next(steps)
        while readings.acquire(blocking=False):
            pass
        for _ in range(6):
            readings.acquire()
        return compute(*arguments)

    body = {"frequency": 1, "d": 0.3, "shift": [0.1, 0.2, 0.3, 0.4]}
    direct = json.loads(answer("information/pole-cusp", body))
    line = json.dumps({"operation": "information/pole-cusp", "body": body}).encode()
    monkeypatch.setattr(supervision, "time", SimpleNamespace(monotonic=clock))
    monkeypatch.setattr(memlaw, "moved_pole_risk", slowly)
    with Supervision(lambda: True, Settings(time_limit_seconds=600), threading.Event()) as watched:
        if max(seconds) < 600:
            assert json.loads(watched.run(answer_line, 0, line)[0])["response"] == direct
        else:
            with pytest.raises(Interrupted) as caught:
                watched.run(answer_line, 0, line)
            assert caught.value.timed_out and now == [1200]
