"""Fixtures for the tests of what ./dev package builds, and of the files in deploy/."""

import os
import shutil

import pytest
from support import ROOT, images, library

DIST = ROOT / "dist"


def lack(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def tools():
    """The folder of helm, cue and docker-compose."""
    folder = ROOT / ".cache/runtimes/deploy/bin"
    return folder if folder.is_dir() else lack("./dev package test")


@pytest.fixture(scope="session")
def tarball():
    return next(DIST.glob("pyrometer-*.tar.gz"), None) or lack("./dev package")


@pytest.fixture(scope="session")
def roots(tarball, tmp_path_factory):
    """A folder for images."""
    if os.geteuid() or library.run("unshare", "--mount", "--net", "true", check=False).returncode:
        pytest.skip("needs root, with the right to make namespaces")
    folder = tmp_path_factory.mktemp("roots")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def debian(roots):
    return images.Image.of("debian", roots)


@pytest.fixture
def network(roots, tmp_path):
    with images.Network(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def image(roots, tarball):
    """The Dockerfile's. Unless PYRO_TEST_BUILD_IMAGE is set, dist/ stands in for its long build."""

    def run(stage, script):
        if os.environ.get("PYRO_TEST_BUILD_IMAGE"):
            stage.copy("/usr/local/share/ca-certificates", "/usr/local/share/ca-certificates")
            stage.env["NODE_EXTRA_CA_CERTS"] = "/etc/ssl/certs/ca-certificates.crt"
            stage.shell(f"update-ca-certificates; {script}", timeout=3000)
        elif script.endswith("dev package"):
            stage.copy(tarball, f"/src/dist/{tarball.name}")
        elif not script.startswith("apt-get"):
            stage.shell(script)

    (context := roots / "context").mkdir()
    script = 'git ls-files -zco --exclude-standard | xargs -0 cp --parents -t "$0"'
    library.run("sh", "-c", script, context, cwd=ROOT)
    return images.build(ROOT / "Dockerfile", context, roots, run=run)
