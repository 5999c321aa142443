import stat

import pytest

from tests.processes import run_memlaw


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "127.0.0.1:9", "Origin": "http://127.0.0.1:9"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Host": "localhost:80.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "127.0.0.1:9", "Origin": "http://127.0.0.1:10"}, 403),
    ],
)
def test_without_keys_only_this_machine_is_served(http, headers, status):
    assert http.get("/v1/jobs", headers=headers).status_code == status


def test_stored_jobs_are_private_to_the_user(service):
    folder = service.log.parent / "data"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.iterdir())} == {0}


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ("serve --host 0.0.0.0", {}, "Set MEMLAW_API_KEYS"),
        ("serve --host 0.0.0.0", {"api_keys": " , "}, "Set MEMLAW_API_KEYS"),
        ("serve", {"api_keys": "ann:one,hush-hush"}, "MEMLAW_API_KEYS: entry 2 is not of the form owner:secret"),
        ("serve", {"api_keys": "ann:hush-hush,bob:hush-hush"}, "secret of another owner"),
        ("serve", {"redis_url": "http://:hush-hush@127.0.0.1"}, "MEMLAW_REDIS_URL"),
        ("serve", {"redis_url": "redis://:hush-hush/x@127.0.0.1"}, "MEMLAW_REDIS_URL"),
        ("serve", {"max_stored_bytes": "plenty"}, "MEMLAW_MAX_STORED_BYTES"),
        ("serve", {"path_prefix": "https://example.com/memlaw"}, "MEMLAW_PATH_PREFIX"),
        ("worker", {}, "needs MEMLAW_REDIS_URL"),
        ("worker --device tpu", {"redis_url": "redis://127.0.0.1:1"}, "not a device"),
    ],
)
def test_unsafe_or_broken_settings_stop_the_start_and_show_no_secret(tmp_path, arguments, settings, message):
    result = run_memlaw(*arguments.split(), data_dir=tmp_path, **settings)
    assert result.returncode == 1 and message in result.stderr
    assert "hush" not in result.stderr and "Traceback" not in result.stderr
