"""One caller against the rest. A gate holds the calls that are computed, so that no test depends on speed."""

import json
import socket
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from select import select

import httpx
import pytest

from tests.jobs.requests import LAW, SLOW, slow_body
from tests.processes import wait_until
from tests.service.support import service_with

MIB = 2**20
GAP = json.dumps({"law": LAW, "context": 5}).encode()
CALLS = {
    "quick": (SLOW, slow_body(1)),
    "slow": (SLOW, slow_body(3)),
    "pictures": ("plots/context/gap", {"law": LAW, "context": 5, "format": "svg"}),
}
# Each lane has one place. A helper notes the spaces after a body, which number the call, and waits for the gate.
# A line break after a body makes it overrun its time.
GATE = """
import functools, pathlib, signal, sys, time

if "serve" in sys.orig_argv:
    import memlaw_service.cores
    memlaw_service.cores.usable_cores = lambda: 1
if "memlaw_service.api.helper" in sys.orig_argv:
    from memlaw_service.operations import registry

    def gated(name, body, answer=functools.cache(registry.answer), folder=pathlib.Path(__file__).parent):
        with (folder / "computed").open("a") as computed:
            print(len(body) - len(body.rstrip()), file=computed)
        while (folder / "gate").exists():
            time.sleep(0.01)
        if body.endswith(b"\\n"):
            signal.raise_signal(signal.SIGPROF)
        return answer(name, body.rstrip())

    registry.answer = gated
"""


class Callers(ExitStack):
    def __init__(self, service):
        super().__init__()
        self.service, self.gate = service, service.log.with_name("gate")
        self._computed = service.log.with_name("computed")
        self._computed.write_text("")
        self.callback(self.gate.unlink, missing_ok=True)
        assert self.reply(self.post("bob", "context/gap", GAP)).status == 200

    def computed(self):
        return list(map(int, self._computed.read_text().split()))

    def _connect(self):
        connection = self.enter_context(socket.create_connection(("127.0.0.1", self.service.port), timeout=60))
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: here\r\n\r\n")
        assert self.reply(connection).status == 200
        return connection

    def settle(self):
        """Once a new connection has been answered, the event loop has seen what came before on the others."""
        self._connect().close()

    def post(self, owner, name, body, length=None):
        head = f"POST /v1/{name} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {owner}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {length or len(body)}\r\n\r\n"
        (connection := self._connect()).sendall(head.encode() + body)
        self.settle()
        return connection

    def call(self, owner, lane, number):
        name, body = CALLS[lane]
        return self.post(owner, name, json.dumps(body).encode() + b" " * number)

    def hold(self, lane):
        self.gate.touch()
        connection = self.call("ann", lane, 0)
        wait_until(self.computed)
        return connection

    def reply(self, connection):
        with HTTPResponse(connection) as response:
            response.begin()
            response.body = response.read()
        return response

    def refusal(self, connection):
        response = self.reply(connection)
        return response.status, json.loads(response.body).get("code"), response.headers["Retry-After"]


def gated_service(factory, constants):
    return service_with(factory.mktemp("sharing"), constants, GATE, api_keys="ann:ann,bob:bob", embedded_workers=1)


@pytest.fixture(scope="module")
def patient_service(tmp_path_factory):
    constants = {"lanes.LONGEST_WAIT_SECONDS": 600, "bodies.PATIENCE_SECONDS": 600, "bodies.MOST_HELD": 8 * MIB}
    with gated_service(tmp_path_factory, constants) as running:
        yield running


@pytest.fixture(scope="module")
def impatient_service(tmp_path_factory):
    with gated_service(
        tmp_path_factory, {"lanes.LONGEST_WAIT_SECONDS": 0.1, "bodies.PATIENCE_SECONDS": 0.3}
    ) as running:
        yield running


@pytest.fixture
def patient(patient_service):
    with Callers(patient_service) as callers:
        yield callers


@pytest.fixture
def impatient(impatient_service):
    with Callers(impatient_service) as callers:
        yield callers


@pytest.mark.parametrize("lane", CALLS)
def test_owners_take_turns_and_calls_that_were_hung_up_are_dropped(patient, lane):
    waiting = [patient.hold(lane), *(patient.call("ann", lane, number) for number in (1, 2, 3))]
    for connection in [patient.call("ann", lane, number) for number in range(10, 50)]:
        connection.close()
    waiting += [patient.call("ann", lane, 4), patient.call("bob", lane, 101), patient.call("bob", lane, 102)]
    patient.gate.unlink()
    assert [patient.reply(each).status for each in waiting] == [200] * 7
    assert patient.computed() == [0, 101, 1, 102, 2, 3, 4]
    assert "Traceback" not in patient.service.log.read_text()


def test_a_full_slow_lane_does_not_hold_up_quick_calls_even_with_large_bodies(patient):
    held, large = patient.hold("slow"), patient.call("ann", "slow", 5000)
    assert patient.reply(patient.call("ann", "quick", 5000)).status == 200
    assert not select([held, large], [], [], 0)[0]
    patient.gate.unlink()
    assert (patient.reply(held).status, patient.reply(large).status) == (200, 200)


def test_a_call_that_overruns_becomes_no_job_if_its_caller_has_hung_up(patient):
    hang_ups = patient.service.log.read_text().count("status=499")
    patient.gate.touch()
    with patient.post("ann", SLOW, json.dumps(slow_body(1)).encode() + b"\n"):
        wait_until(patient.computed)
    patient.settle()
    patient.gate.unlink()
    wait_until(lambda: patient.service.log.read_text().count("status=499") > hang_ups)
    assert httpx.get(f"{patient.service.url}/v1/jobs", headers={"Authorization": "Bearer ann"}).json()["jobs"] == []


def test_one_owners_uploads_leave_room_for_the_others(patient):
    def refusal(owner, size):
        return patient.refusal(patient.post(owner, "context/gap", GAP.ljust(size)))

    # Of 8 MiB, one owner may hold four. Whichever upload passes that is refused.
    stalled = [patient.post("ann", "context/gap", b" " * MIB, length=2 * MIB) for _ in range(9)]
    wait_until(lambda: len(select(stalled, [], [], 0)[0]) >= 5)
    assert {patient.refusal(each) for each in select(stalled, [], [], 0)[0]} == {(503, "busy", "2")}
    assert refusal("ann", 1000)[0] == refusal("bob", 2 * MIB)[0] == 200
    for connection in stalled:
        connection.close()
    wait_until(lambda: refusal("ann", 4 * MIB)[0] == 200)
    assert refusal("ann", 4 * MIB + 1) == (503, "busy", "2")


def test_a_call_that_waits_too_long_becomes_a_job_or_is_refused(impatient):
    held = impatient.hold("quick")
    accepted = impatient.reply(impatient.call("bob", "quick", 1))
    assert (accepted.status, json.loads(accepted.body)["operation"]) == (202, SLOW)
    # A large body is read in the lane, and what has not been read cannot be a job.
    assert impatient.refusal(impatient.call("bob", "quick", 5000)) == (503, "busy", "2")
    impatient.gate.unlink()
    assert impatient.reply(held).status == impatient.reply(impatient.call("bob", "quick", 2)).status == 200
    assert impatient.computed() == [0, 2]


@pytest.mark.parametrize("trickle", [b"", b" "], ids=["stalled", "trickling"])
def test_a_slow_upload_is_ended(impatient, trickle):
    # At the slowest rate these bytes would take a minute, but time is not saved up.
    connection = impatient.post("ann", "context/gap", b" " * MIB, length=2 * MIB)
    for _ in range(1000):
        if select([connection], [], [], 0.03)[0]:
            break
        with suppress(ConnectionError):
            connection.sendall(trickle)
    else:
        pytest.fail("The upload is still open.")
    response = impatient.reply(connection)
    assert (response.status, json.loads(response.body)["code"]) == (408, "upload_timeout")
    assert response.will_close
