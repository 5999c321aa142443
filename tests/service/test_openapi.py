from memlaw_client.contract.operations import OPERATIONS
from memlaw_service.operations.registry import HANDLERS
from tests.processes import fuzz


def test_every_operation_is_described(http):
    paths = http.get("/openapi.json").json()["paths"]
    for operation in OPERATIONS.values():
        entry = paths[operation.path]["post"]
        assert entry["requestBody"]["content"]["application/json"]["schema"]["$ref"].endswith(
            operation.request.__name__
        )
        assert entry["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].endswith(
            operation.reply.__name__
        )


def test_generated_requests_find_no_crash_and_no_reply_outside_its_schema(service, tmp_path):
    # Sweeps would keep the shared service's workers busy, so they are fuzzed where there is none.
    fuzz(service, tmp_path, "--exclude-path", "/v1/sweeps", examples=3)


def test_every_example_is_answered(http):
    paths = http.get("/openapi.json").json()["paths"]
    for name in HANDLERS:
        example = paths[f"/v1/{name}"]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert http.post(f"/v1/{name}", json=example, headers={"Prefer": "wait=60"}).status_code == 200, name
