"""The Dockerfile and the Compose files, step by step."""

import json
from pathlib import Path

import pytest
from support import ROOT, backends, images, library
from support.scraping import eventually

ROOMY = {"PYROMETER_MIN_FREE_SPACE_PERCENTAGE": 0}  # the tests' own disk may be nearly full

pytestmark = pytest.mark.timeout(3600)  # with PYRO_TEST_BUILD_IMAGE


def services_of(tools, name):
    words = ["-f", ROOT / "deploy/compose" / name, "config", "--format", "json"]
    return json.loads(library.run(tools / "docker-compose", *words).stdout)["services"]


def test_the_image_serves_on_every_interface_and_not_as_root(image, network):
    network.run_image(image, env=ROOMY)
    network.await_answer("services", "--server-address", "http://127.0.0.2:4040")
    assert (image.root / "var/lib/pyrometer/FORMAT").stat().st_uid == 10001
    assert library.run(*image.command(["pyroscope", "version"])).stdout.startswith("pyrometer")


def test_a_php_image_is_profiled_with_one_copied_file(tools, image, roots, network):
    services = services_of(tools, "server.yml")
    server, shop = services["server"], services["shop"]
    assert Path(server["build"]["context"]) == ROOT
    context = Path(shop["build"]["context"])
    named = dict.fromkeys(shop["build"]["additional_contexts"], image)
    built = images.build(context / shop["build"]["dockerfile"], context, roots, named)
    network.run_image(image, env=ROOMY)
    variables = shop["environment"] | {"PYROMETER_UPLOAD_INTERVAL": "1s"}
    network.run_image(built, hosts=services, env=variables)
    network.await_answer("export", "shop", "-o", "-", containing="array_map;price")


def test_the_clusters_services_find_each_other(tools, image, debian, network, tmp_path):
    def start_tool(name):
        service = services[name]
        words = [word.replace("$$", "$") for word in (*service["entrypoint"], *service["command"])]
        return network.run_image(debian, words, services, env=service.get("environment"))

    services = services_of(tools, "cluster.yml")
    debian.copy(backends.WEED, "/usr/bin/weed")
    (debian.root / "data").mkdir()
    start_tool("s3")
    assert start_tool("bucket").wait(120) == 0

    settings = services["postgres"]["environment"]
    with backends.Postgres() as postgres:
        password, user = settings["POSTGRES_PASSWORD"], settings["POSTGRES_USER"]
        postgres.sql("postgres", f"CREATE DATABASE {user}")
        postgres.sql("postgres", f"ALTER USER {user} PASSWORD '{password}'")
        postgres.stop()
        postgres.port = 5432
        as_owner = ["setpriv", f"--reuid={postgres.user}"]
        network.start([*as_owner, *postgres.command()], cwd=postgres.folder)

        def is_up():
            """It is started again after a failure, as the file says."""
            if not nodes or nodes[-1].poll() is not None:
                variables = services["node1"]["environment"]
                nodes.append(network.run_image(image, hosts=services, env=variables))
            return network.pyrometer("query", "services").returncode == 0

        nodes = []
        eventually(is_up)
        (file := tmp_path / "a.folded").write_text("main;work 3\n")
        eventually(lambda: network.pyrometer("upload", "--application-name=a", file).returncode, 0)
        network.await_answer("export", "a", "-o", "-", containing="main;work")
        assert list(debian.root.glob("data/profiles_*.dat"))
        network.close()
