"""The store's own tests, on PostgreSQL and S3."""

import re
import subprocess

import pytest
from support import PYROMETER


@pytest.mark.parametrize(
    ("program", "pattern"),
    [
        ("query", "answers_equal_those_of_a_naive_model"),
        ("query", "answers_equal_those_of_a_naive_model_with_*"),
        ("query", "answers_equal_those_of_a_naive_model_where_*"),
        ("store", "*retention*"),
        ("store", "a_retry_*"),
        ("store", "equal_uploads_*"),
        ("store", "the_disk_cap_*"),
        ("store", "a_deletion_*"),
        ("store", "files_stay_while_a_query_may_read_them"),
    ],
)
def test_on_two_nodes(cluster, program, pattern):
    env = cluster.env | {
        "PYRO_TEST_POSTGRES_URL": cluster.env["PYROMETER_POSTGRES_URL"],
        "PYRO_TEST_S3_BUCKET": cluster.env["PYROMETER_S3_BUCKET"],
        "AWS_ENDPOINT_URL": cluster.seaweed.url,
    }
    command = [PYROMETER.parent / "tests/unit" / f"unit_{program}", pattern]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"PASSED +\] [1-9]", done.stderr + done.stdout)
    assert cluster.count("fences") > 1
