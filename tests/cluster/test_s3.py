"""S3 as its documentation has it: on SeaweedFS where that can show it, and else on a mock."""

import time

import pytest
from support import assert_fails_with_one_line
from support.agent import certificate
from support.backends import BUCKET, KEY_ID, SECRET
from support.cluster import compact
from support.s3_mock import mock_aws
from support.scraping import eventually
from support.server import assert_refused

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


@pytest.fixture
def aws(cluster):
    with mock_aws() as script:
        cluster.env["PYROMETER_S3_ENDPOINT"] = script.url
        yield script
        cluster.close()


def assert_works(cluster, *flags, **variables):
    """One node writes and compacts, and another, with a cold cache, reads."""
    writer, reader = (cluster.node(*flags, "--log-level=debug", **variables) for _ in range(2))
    writer.ingest("shop", "main;work 3")
    assert reader.stacks() == {"main;work": 30_000_000}
    compact(writer)
    assert reader.stacks() == {"main;work": 30_000_000}
    assert "hush" not in writer.log + reader.log


def test_virtual_hosts(cluster):
    endpoint = f"http://localhost:{cluster.seaweed.ports['s3.port']}"
    assert_works(cluster, "--s3-endpoint", endpoint, "--s3-style", "virtual")
    assert len(cluster.objects("blocks")) == 1


def test_https_needs_a_certificate_that_is_trusted(cluster):
    cluster.env["PYROMETER_S3_ENDPOINT"] = ""
    endpoint = f"https://localhost:{cluster.seaweed.ports['s3.port.https']}"
    done = cluster.run("admin", "check", check=False, AWS_ENDPOINT_URL_S3=endpoint)
    assert_fails_with_one_line(done, endpoint, "certificate")
    assert_works(cluster, AWS_ENDPOINT_URL_S3=endpoint, AWS_CA_BUNDLE=certificate()[0])


def test_a_prefix_may_hold_any_text(cluster, aws):
    assert_works(cluster, "--s3-bucket", f"s3://{BUCKET}/é &+=<x>//y/")
    assert {key.rpartition("/y/")[0] for key in aws.objects} == {"é &+=<x>"}


def test_a_session_token_and_the_region_are_signed(cluster, aws):
    aws.keys, aws.region = {KEY_ID: (SECRET, "hush+token/==")}, "eu-west-3"
    assert_works(cluster, AWS_SESSION_TOKEN="hush+token/==", AWS_REGION="eu-west-3")
    done = cluster.run("server", check=False, AWS_SESSION_TOKEN="hush+token/==")
    assert_fails_with_one_line(done, "--s3-region")
    done = cluster.run("server", check=False, AWS_SESSION_TOKEN="hush", AWS_REGION="eu-west-3")
    assert_fails_with_one_line(done, "AWS_SESSION_TOKEN")
    assert "hush" not in done.stderr


def test_the_shared_files_are_read_and_read_again_when_keys_are_refused(cluster, aws):
    def save(key_id):
        aws.keys = {key_id: (SECRET, None)}
        (folder / "credentials").write_text(
            "\ufeff[default]\r\naws_access_key_id = other\r\n\r\n# ours\r\n[ work ]\r\n"
            f"AWS_ACCESS_KEY_ID={key_id} ; rotated\r\naws_secret_access_key = {SECRET}\r\n"
        )

    (folder := cluster.folder / ".aws").mkdir()
    (folder / "config").write_text("[profile work]\nregion = ap-south-1\n[default]\nregion = no")
    aws.region = "ap-south-1"
    save("FIRST")
    node = cluster.node(AWS_PROFILE="work", **NO_KEYS)
    save("SECOND")
    eventually(lambda: node.ingest("shop", "main 1", check=False).status, 200)
    done = cluster.run("server", check=False, AWS_PROFILE="home", **NO_KEYS)
    assert_fails_with_one_line(done, "AWS_PROFILE", "home")


def test_a_web_identity_is_traded_for_keys_again_before_they_expire(cluster, aws):
    (file := cluster.folder / "token").write_text("hush.first+jwt\n")
    role = "arn:aws:iam::123456789012:role/profiles"
    variables = {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": file, **NO_KEYS}
    variables["AWS_ENDPOINT_URL_STS"] = aws.url
    aws.keys, aws.grant_seconds = {}, 6
    done = cluster.run("server", check=False, **variables)
    assert_fails_with_one_line(done, role, "InvalidIdentityToken")
    assert "hush" not in done.stderr

    aws.identities = {"hush.first+jwt", "hush.second"}
    node = cluster.node(**variables)
    assert aws.grants[0]["RoleArn"] == role
    file.write_text("hush.second")
    while aws.grants[-1]["WebIdentityToken"] != "hush.second":
        node.ingest("shop", "main 1")
        time.sleep(0.2)
    assert aws.requests[-1][2]["X-Amz-Security-Token"].startswith("hush/token+ASIA")
    assert "hush" not in node.log


def test_failures_are_tried_again_with_growing_pauses_and_then_reported(cluster, aws):
    node = cluster.node("--role", "write,read")
    aws.failures, aws.requests = [503, 0, 500, 429], []
    node.ingest("shop", "main 1")
    times = [when for *_, when in aws.requests]
    assert times[-1] - times[0] > 0.1
    assert len({path for _, path, *_ in aws.requests}) == 1

    aws.failures = [503] * 100
    assert_refused(node.ingest("shop", "main 2", check=False), 503, "SlowDown", "try again")
    aws.failures = []
    node.ingest("shop", "main 4")
    assert node.total() == 50_000_000


def test_a_compaction_that_stalls_until_another_node_has_done_it_changes_nothing(cluster, aws):
    def overtake(key):
        aws.before_put = id
        assert key.endswith(".blk")
        compact(quick)

    slow, quick = (cluster.node("--role", "write,read") for _ in range(2))
    slow.ingest("shop", "main 1")
    aws.before_put = overtake
    compact(slow)
    assert (slow.metric("pyrometer_blocks_written_total"), slow.total()) == (0, 10_000_000)
    assert len([key for key in aws.objects if key.endswith(".blk")]) == 1


def test_strays_are_found_on_every_page_of_a_listing(cluster, aws):
    node = cluster.node()
    node.ingest("shop", "main 1")
    node.stop()
    (segment,) = (key for key in aws.objects if key.endswith(".seg"))
    folder, _, name = segment.rpartition("/")
    aws.objects |= {f"{folder}/{int(name[:-4]) + i}.seg": b"stray" for i in range(1, 8)}
    compact(node.start())
    assert not [key for key in aws.objects if key.endswith(".seg")]
    assert node.total() == 10_000_000


def test_a_query_reads_ranges_of_a_large_block_and_then_its_cache(cluster):
    writer, reader = cluster.node(), cluster.node("--role", "read")
    start = int(time.time()) // 86400 * 86400 - 86400
    names = [
        f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:x}" for number in range(400_000)
    ]
    for part in range(10):
        text = "".join(f"main;{name} 1\n" for name in names[part::10])
        writer.ingest(f"shop{{part={part}}}", text, start=start + part)
    compact(writer)
    assert max(cluster.objects("blocks").values()) > 4.5 * 2**20  # and so was not held in memory
    assert reader.label_values("part") == list("0123456789")
    few = reader.metric('pyrometer_s3_requests_total{operation="get"}')
    assert reader.total('{part="3"}') == 40_000 * 10_000_000
    all_needed = reader.metric('pyrometer_s3_requests_total{operation="get"}')
    assert all_needed > few
    assert reader.total('{part="3"}') == 40_000 * 10_000_000
    assert reader.metric('pyrometer_s3_requests_total{operation="get"}') == all_needed
    assert cluster.node("--cache-mib", "1").total() == 400_000 * 10_000_000
