"""Past a limit comes a quick refusal, in a process whose memory and processor time are capped."""

import asyncio
import json

import pytest

from memlaw_client import Unavailable
from memlaw_service.api import bodies
from memlaw_service.api.pool import Pool
from memlaw_service.operations import lines
from memlaw_service.operations.lines import batch_lines
from memlaw_service.operations.registry import HANDLERS, answer
from memlaw_service.sweeps.planning import sweep_lines
from memlaw_worker.supervision import Interrupted

LAW = {"kind": "fractional", "d": 0.3}
FULL = bodies.LARGEST_BODY - 1000


def heads(size, count):
    return {"kind": "shared_heads", "rates": list(range(1, count + 1)), "matrices": [[[1e-3] * size] * size] * count}


def with_fields(name, **fields):
    return name, lambda: json.dumps(HANDLERS[name].example | fields)


def filled(name, template, item):
    return name, lambda: template % ",".join([item] * (FULL // (len(item) + 1)))


PAST_A_LIMIT = [
    filled("estimate", '{"series": [%s]}', "0"),
    filled("estimate", '{"series": [%s]}', "[[[[0]]]]"),
    filled("estimate", '{"series": [%s]}', '""'),
    filled("plan", "{%s}", '"a":0'),
    filled("batches", '{"requests": [%s]}', "{}"),
    filled("sweeps", '{"seeds": [%s]}', "1"),
    ("plan", lambda: '{"law": ' + "[" * 10**6),
    ("plan", lambda: '{"law": "' + '\\"' * 10**7),
    ("batches", lambda: json.dumps({"requests": [{}] * 100_001})),
    ("sweeps", lambda: json.dumps({"widths": list(range(1, 65)), "seeds": list(range(64))})),
    with_fields("estimate", series=[0] * 1_000_001),
    with_fields("state/bounds", modes=[65]),
    with_fields("state/bounds", law={"kind": "seasonal", "d": 0.3, "period": 10**6}),
    with_fields("state/compress", context=10**15 + 1),
    with_fields("state/gate", lags=65_537),
    with_fields("context/gap", context=[1] * 10_001),
    with_fields("context/gap", law={"kind": "coefficients", "values": [0.1] * 65_537}),
    with_fields("context/predictor", context=2**20 + 1),
    with_fields("information/kl", length=[2**20 + 1]),
    with_fields("risk", law=LAW | {"ar": [0.0] * 65}),
    with_fields("simulate", length=2**20, paths=3),
    with_fields("forecast", horizon=100_001),
    with_fields("audit", layer={"kind": "rates", "rates": [[1.0] * 256] * 4097}),
    with_fields("audit", layer={"kind": "rates", "rates": [[1.0]] * 16_385}),
    with_fields("multivariate/risk", memory=heads(65, 1)),
    with_fields("multivariate/risk", memory={"kind": "coefficients", "values": [[[0] * 64] * 64] * 65}),
    with_fields("multivariate/kl", memory={"kind": "coefficients", "values": [[[1e-4]]] * 1025}),
    with_fields("multivariate/size", memory=heads(64, 2), heads=[17]),
    with_fields("multivariate/simulate", memory=heads(3, 1), length=10**6),
    with_fields("multivariate/fit", series=[[0] * 64] * 9000, rates=None, learn=9),
    with_fields("read-table", text="1\n" * 2_200_000),
    with_fields("read-table", text="1," * 10**6),
    with_fields("plots/plan", title="x" * 301),
]


@pytest.fixture(scope="module")
def capped():
    """Calls a function in a helper process that may take 1.5 GiB more, and that is ended after five seconds."""
    with asyncio.Runner() as runner:
        pool = Pool(3 * 2**29)
        runner.run(pool.run(sweep_lines, b"{}", 600))
        yield lambda *call: runner.run(pool.run(*call, cpu_seconds=5))
        runner.run(pool.__aexit__())


@pytest.mark.parametrize(("name", "body"), PAST_A_LIMIT, ids=[name for name, _ in PAST_A_LIMIT])
def test_a_refusal_is_quick_and_small(capped, name, body):
    content = body().encode()
    calls = {"batches": (batch_lines, content), "sweeps": (sweep_lines, content, 600)}
    problem = capped(*calls.get(name, (answer, name, content)))
    assert problem.code in {
        "body_too_large",
        "too_long",
        "out_of_range",
        "invalid_json",
        "invalid_table",
        "sweep_too_large",
    }
    assert len(problem.model_dump_json()) < 1000


def test_large_bodies_wait_only_up_to_a_total():
    room = bodies.Room(shared=False)
    room.take("local", bodies.MOST_HELD)
    with pytest.raises(Unavailable, match="large requests"):
        room.take("local", 1)
    room.give_back("local", 5)
    room.take("local", 5)


def test_an_interruption_inside_compiled_code_stays_an_interruption(monkeypatch):
    def interrupted(*_):
        wrapped = SystemError("returned a result with an exception set")
        wrapped.__cause__ = Interrupted(timed_out=True)
        raise SystemError("returned a result with an exception set") from wrapped

    monkeypatch.setattr(lines, "answer", interrupted)
    with pytest.raises(Interrupted):
        lines.answer_line(0, b'{"operation": "plan", "body": {}}')
