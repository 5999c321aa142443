import subprocess
import sys
from pathlib import Path

from memlaw_client.contract.operations import OPERATIONS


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
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", checks]
    command += ["--seed", "1", "--max-examples", "25", "--phases", "fuzzing", "--suppress-health-check", "all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout[-4000:]
