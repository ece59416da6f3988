"""The .deb and the tarball, in a bare Debian."""

import configparser
import re
import shlex
import shutil

import pytest
from support import ROOT, images, jit, library, pyrometer, runtimes

VERSION = pyrometer("version").stdout.split()[1]


@pytest.fixture
def installed(debian):
    debian.copy(next((ROOT / "dist").glob("pyrometer_*.deb")), "/tmp/pyrometer.deb")
    debian.shell("dpkg -i /tmp/pyrometer.deb")
    return debian


def test_the_servers_unit_keeps_profiles_that_outlive_the_package(installed, network, tmp_path):
    unit = configparser.ConfigParser(strict=False)
    unit.read(installed.root / "usr/lib/systemd/system/pyrometer-server.service")
    service = unit["Service"]
    installed.shell(f"install -d -o {service['User']} /var/lib/{service['StateDirectory']}")
    installed.user = service["User"]
    variables = dict([service["Environment"].split("=")], PYROMETER_MIN_FREE_SPACE_PERCENTAGE=0)
    server = network.run_image(installed, shlex.split(service["ExecStart"]), env=variables)
    network.await_answer("services")
    (tmp_path / "a.folded").write_text("main;work 3\n")
    assert not network.pyrometer("upload", "--application-name=a", tmp_path / "a.folded").returncode
    images.kill(server)

    installed.user = "0:0"
    installed.shell("dpkg -i /tmp/pyrometer.deb; dpkg --purge pyrometer")
    left = installed.shell("find / -xdev -name '*pyrometer*' ! -path '/tmp/*'").split()
    assert left == ["/var/lib/pyrometer"]
    assert list(installed.root.glob("var/lib/pyrometer/[sb]*/*"))


def test_systemd_finds_no_fault_in_the_units(installed):
    if not shutil.which("systemd-analyze"):
        pytest.skip("no systemd-analyze")
    for name in "sysinit", "basic", "network-online":
        (installed.root / f"usr/lib/systemd/system/{name}.target").write_text("[Unit]\n")
    units = [f"pyrometer-{name}.service" for name in ("server", "ebpf")]
    done = library.run("systemd-analyze", "verify", "--man=no", "--root", installed.root, *units)
    assert "pyrometer" not in done.stderr


def test_a_program_links_with_the_library_and_profiles_itself(installed):
    usr = installed.root / "usr"
    flags = library.run(
        "pkg-config", "--cflags", "--libs", usr / "lib/pkgconfig/pyrometer.pc"
    ).stdout
    assert "-lpyrometer" in flags
    program = usr / "bin/three_lines"
    library.run("cc", ROOT / "examples/three_lines.c", "-o", program, *flags.split())
    installed.shell("cd /tmp; three_lines")
    assert (installed.root / "tmp/profile.html").stat().st_size


def test_the_man_page_and_the_completions_know_the_flags(installed):
    page = installed.shell("zcat /usr/share/man/man1/pyrometer.1.gz").replace("\\-", "-")
    for command in ("server",), ("exec",), ("admin", "migrate"):
        for flag in re.findall(r"^  (--\S+)", pyrometer(*command, "--help").stdout, re.M):
            assert f"\\fB{flag}\\fR" in page

    def complete(line):
        script = (
            f". /usr/share/bash-completion/completions/pyrometer; COMP_WORDS=({line});"
            f" COMP_CWORD={len(line.split()) - 1}; _pyrometer; echo ${{COMPREPLY[*]}}"
        )
        return installed.shell(shlex.join(["bash", "-c", script])).split()

    assert complete("pyrometer se") == ["server"]
    assert complete("pyrometer admin m") == ["migrate"]
    assert complete("pyrometer query top --js") == ["--json"]
    assert complete("pyrometer admin migrate --post") == ["--postgres-url"]
    assert complete("pyrometer convert a") == []


def test_the_notices_name_what_is_linked_in(tarball):
    text = library.run("tar", "-xOf", tarball, "--wildcards", "*/LICENSE-THIRD-PARTY").stdout
    headings = {line.split()[0] for line in re.findall(r"^(.+)\n=+$", text, re.M)}
    assert {"glibc", "openssl", "curl", "libpq", "expat", "preact,"} <= headings


@pytest.mark.parametrize("name", ["pyrometer", "pyroscope"])
def test_the_one_file_profiles_dotnet_in_a_container(name, debian, network, tarball, tmp_path):
    shop = jit.build(runtimes.find("dotnet-10"))
    library.run("tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1")
    debian.copy((tmp_path / "bin" / name).resolve(), f"/usr/bin/{name}")
    network.start(
        [
            tmp_path / "bin" / name,
            "server",
            "--storage-path",
            tmp_path / "store",
            "--min-free-space-percentage=0",
        ]
    )
    debian.user = "65534:65534"
    runtime = ROOT / ".cache/runtimes/dotnet-10"
    dotnet = f"/opt/{shop.program.relative_to(runtime.resolve())}"
    network.run_image(
        debian,
        [name, "exec", dotnet, "/app/shop.dll", "shares", 3],
        env={f"{name.upper()}_APPLICATION_NAME": "shop", f"{name.upper()}_UPLOAD_INTERVAL": "1s"},
        mounts={runtime: "/opt", shop.words[0].parent: "/app"},
    )
    network.await_answer("export", "shop", "-o", "-", containing="Shop.Program.Main")


def test_every_file_that_names_a_version_names_this_one():
    for path in "helm/pyrometer/Chart.yaml", "kubevela/pyrometer/metadata.yaml":
        text = (ROOT / "deploy" / path).read_text()
        assert set(re.findall(r"^(?:appV|v)ersion: (.*)", text, re.M)) == {VERSION}
    assert (
        f'"pyrometer:{VERSION}"' in (ROOT / "deploy/kubevela/pyrometer/parameter.cue").read_text()
    )
