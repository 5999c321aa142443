"""schemathesis over the whole OpenAPI document, at length."""

import re

from tests.processes import Service, fuzz


def test_no_request_crashes_the_service_or_a_job(tmp_path):
    with Service(tmp_path, embedded_workers=1, time_limit_seconds=10, max_active_jobs=10_000) as service:
        fuzz(service, tmp_path, examples=200, phases="examples,coverage,fuzzing", seconds=3600)
    assert not re.findall(r"(?:request_failed|line_crashed).*", service.log.read_text())
