"""What is wrong stops the start, with one line that names it and shows no secret."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_fails_with_one_line
from support.agent import certificate
from support.backends import BUCKET, PASSWORD
from support.cluster import Cluster
from support.ports import free_ports


def assert_stops(cluster, *words, flags=(), **variables):
    flags = ["--api-bind-addr", "127.0.0.1:0", "--log-level", "debug", *flags]
    done = cluster.run("server", *flags, check=False, **variables)
    assert_fails_with_one_line(done, *words)
    assert "hush" not in done.stderr


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("PYROMETER_S3_BUCKET", "absent", ["s3://absent", "does not exist"]),
        ("PYROMETER_S3_BUCKET", "https://host/bucket", ["--s3-bucket", "--s3-endpoint"]),
        ("PYROMETER_S3_BUCKET", "", ["--postgres-url", "--s3-bucket"]),
        ("PYROMETER_S3_ENDPOINT", "http://me:hush@127.0.0.1", ["--s3-endpoint"]),
        ("PYROMETER_S3_STYLE", "host", ["--s3-style", "host"]),
        ("PYROMETER_ROLE", "write,query", ["--role", "query"]),
        ("AWS_ACCESS_KEY_ID", "UNKNOWN", ["AWS_ACCESS_KEY_ID"]),
        ("AWS_SECRET_ACCESS_KEY", "hush-wrong", ["AWS_SECRET_ACCESS_KEY"]),
        ("AWS_SECRET_ACCESS_KEY", "hush\n", ["line break"]),
        ("AWS_SECRET_ACCESS_KEY", "", ["no keys"]),
        ("PYROMETER_POSTGRES_URL", "hush", ["--postgres-url", "postgres://"]),
        ("PYROMETER_POSTGRES_URL", "mysql://me:hush@127.0.0.1/db", ["--postgres-url"]),
        ("PYROMETER_POSTGRES_URL", "postgres://me:a@hush@127.0.0.1/db", ["%40"]),
        ("PYROMETER_POSTGRES_URL", "postgres://me:hush/a@127.0.0.1/db", ["%2F"]),
        ("PYROMETER_POSTGRES_URL", "postgres://me:hush%zz@127.0.0.1/db", ["--postgres-url"]),
    ],
)
def test_a_wrong_setting(cluster, name, value, words):
    assert_stops(cluster, *words, **{name: value})


def test_a_server_that_is_not_there(cluster):
    (port,) = free_ports(1)
    assert_stops(cluster, str(port), "refused", PYROMETER_S3_ENDPOINT=f"http://127.0.0.1:{port}")
    url = f"postgres://me:hush@127.0.0.1:{port}/db"
    assert_stops(cluster, "--postgres-url", str(port), "refused", PYROMETER_POSTGRES_URL=url)


def test_a_wrong_password_or_database(cluster):
    url = cluster.postgres.url(cluster.name).replace(PASSWORD, "hush-wrong")
    assert_stops(cluster, "--postgres-url", "password", PYROMETER_POSTGRES_URL=url)
    url = cluster.postgres.url("absent")
    assert_stops(cluster, '"absent" does not exist', PYROMETER_POSTGRES_URL=url)


def test_tls_to_postgres_is_verified_as_the_url_says(cluster):
    url = f"{cluster.postgres.url(cluster.name)}?sslmode=verify-full&sslrootcert={certificate()[0]}"
    assert_stops(cluster, "certificate", "127.0.0.1", PYROMETER_POSTGRES_URL=url)
    cluster.node(PYROMETER_POSTGRES_URL=url.replace("127.0.0.1", "localhost"))
    ours = "application_name = 'pyrometer' AND datname = current_database()"
    sql = f"SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE {ours}"
    assert cluster.sql(sql) == "t"


def test_a_newer_schema_or_format_is_left_as_it_is(cluster):
    cluster.node().stop()
    cluster.sql("INSERT INTO pyrometer.versions VALUES (99)")
    assert_stops(cluster, "schema has version 99", "upgrade")
    cluster.sql("DELETE FROM pyrometer.versions WHERE version = 99")
    cluster.seaweed.s3("PUT", f"{cluster.name}/FORMAT", b"pyrometer store 99\n")
    assert_stops(cluster, "format 99", "upgrade")
    assert cluster.count("fences") == 1


def test_a_bucket_and_a_database_keep_to_each_other(cluster):
    cluster.node().stop()
    assert_stops(cluster, f"s3://{BUCKET}/typo", "not where", PYROMETER_S3_BUCKET=f"{BUCKET}/typo")
    with Cluster(cluster.postgres, cluster.seaweed) as other:
        assert_stops(other, "another database", PYROMETER_S3_BUCKET=f"{BUCKET}/{cluster.name}")


def test_nodes_may_start_together_on_an_empty_database(cluster):
    with ThreadPoolExecutor() as pool:
        nodes = list(pool.map(lambda _: cluster.node(), range(4)))
    assert cluster.count("nodes") == len(nodes)
    assert cluster.count("versions") == 1


def test_a_user_needs_only_a_schema_of_its_own(cluster):
    cluster.sql(f"CREATE USER {cluster.name} PASSWORD '{PASSWORD}'")
    url = cluster.postgres.url(cluster.name).replace("//pyrometer", f"//{cluster.name}")
    assert_stops(cluster, "schema", "permission denied", PYROMETER_POSTGRES_URL=url)
    cluster.sql(f"CREATE SCHEMA pyrometer AUTHORIZATION {cluster.name}")
    node = cluster.node(PYROMETER_POSTGRES_URL=url)
    node.ingest("shop", "main 1")
    assert node.total() == 10_000_000
