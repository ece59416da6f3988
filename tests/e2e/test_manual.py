"""The manual agrees with the product, and its examples work.

docs/contributing.md says which other suites run examples, and which examples none runs.
"""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from sdks.capture import read_request
from sdks.reading import form_parts
from support import PYROMETER, ROOT, library, manual, surface, wire
from support.agent import certificate
from support.machine import Ebpf, named
from support.profiling import open_folder
from support.scraping import eventually, mock_target
from support.server import Server

WORK = """
#include <stdlib.h>
#include <time.h>
__attribute__((noinline)) static void work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 12; clock() < end;) {
        for (volatile int i = 0; i < 10000; i++) {}
        void *volatile block = malloc(1 << 16);
        free(block);
    }
}
"""

# Lines that need what this suite lacks, or would change the machine.
ELSEWHERE = re.compile(
    r"(\w+=\S+ )?\./dev |sudo (apt|systemctl) |docker |helm |kubectl |vela |export "
    r"|(?s:.*)(dotnet|java |pkg-config|--s3-bucket|--kubernetes-node|:6060)"
)
PORTS = re.compile(r"localhost:4040|profiles:4040")


def slug(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            assert anchor in map(slug, re.findall(r"^#+ (.*)", target.read_text(), re.M)), link


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+)\.md", manual.PAGES[0].read_text()))
    assert linked == {page.stem for page in manual.PAGES[1:]}


def test_every_flag_is_documented():
    text = "".join(page.read_text() for page in manual.PAGES)
    flags = {line.split()[-1] for line in surface.flags()}
    assert not flags - set(re.findall(r"--[a-z0-9-]+", text))


@pytest.fixture(scope="module")
def files():
    """What the examples take for granted."""
    folder = open_folder()
    (folder / "app.c").write_text(WORK + "int main(void) { work(); }")
    library.run("cc", "app.c", "-o", "app", cwd=folder)
    shutil.copy(folder / "app", folder / "my-program")
    (folder / "app.py").write_text("sum(n * n for n in range(10**6))")
    (folder / "cpu.folded").write_text("main;work 3\n")
    for name in "cpu", "old", "new", "profiles/a", "runs/main/1", "runs/branch/1":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.pb.gz").write_bytes(wire.pprof({"main;work": 10**9}, period=10**7))
    with (ROOT / "tests/recorded/java-2.9.2/01.http").open("rb") as upload:
        (folder / "app.jfr").write_bytes(form_parts(read_request(upload))["jfr"])
    for path, name in zip(certificate(), ("fullchain.pem", "key.pem"), strict=True):
        shutil.copy(path, folder / name)
    (folder / ".curlrc").write_text("fail\nno-progress-meter\n")
    (folder / "server.yml").write_text("scrape-configs: []")
    return folder


@pytest.fixture(scope="module")
def python_pid():
    # PR_SET_PTRACER lets any process of this user read it.
    code = "import ctypes as c; c.CDLL(None).prctl(0x59616D61, c.c_long(-1)); input('ready\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["/usr/bin/python3", "-c", code], **pipes) as process:
        process.stdout.readline()
        yield process.pid
        process.kill()


def fill(server):
    now = int(time.time())
    for version, minutes_ago in ("1.4.0", 65), ("1.4.0", 8), ("1.5.0", 5):
        labels = f"{{region=eu-west,env=test,version={version}}}"
        for name in "shop.cpu", "shop.inuse_space", "my-program":
            server.ingest(name + labels, "main;work 100", start=now - 60 * minutes_ago)


def run_line(line, folder, environment):
    """Interrupts a command that runs until it is, once it has begun. Returns what it printed."""
    endless = re.match(r"pyrometer (server|connect|ebpf|view|record .*--pid)", line)
    script = f"exec {line}" if endless else f"set -o pipefail; {line}"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        ["bash", "-c", script], cwd=folder, env=environment, text=True, **pipes
    ) as process:
        try:
            output = ""
            while endless and (more := process.stdout.readline()):
                output += more
                if re.search("https?://|recording", more):
                    process.send_signal(signal.SIGINT)
                    break
            output += process.stdout.read()
            assert process.wait() == 0, f"{line}: {output}"
            return output
        finally:
            process.kill()


def shell_pages():
    return sorted({page for page, line in manual.commands() if not ELSEWHERE.match(line)})


@pytest.mark.parametrize("page", shell_pages())
def test_commands(page, files, python_pid, server, tmp_path, request):
    folder = shutil.copytree(files, tmp_path / "here")
    fill(server)
    environment = os.environ | {
        "PATH": f"{PYROMETER.parent}:{os.environ['PATH']}",
        "CURL_HOME": str(folder),
        "BROWSER": "true",
        "PYROMETER_SERVER_ADDRESS": server.url,
        "PYROMETER_API_BIND_ADDR": "127.0.0.1:0",
        "PYROMETER_MIN_FREE_SPACE_PERCENTAGE": "0",
        "PYROMETER_STORAGE_PATH": str(tmp_path / ("store" if page == "storage" else "other")),
        "PPROF_TMPDIR": str(tmp_path),
    }
    lines = [line for _, line in manual.commands(page) if not ELSEWHERE.match(line)]
    # Those that may skip come last.
    for line in sorted(lines, key=lambda line: bool(re.search("^sudo |^perf |--pid", line))):
        if line.startswith("sudo ") or "--pid" in line:
            request.getfixturevalue("bpf")
        if " ebpf" in line:
            confined = f" ebpf --cgroup {request.getfixturevalue('group').name}"
            line = re.sub(r" --cgroup \S+", "", line).replace(" ebpf", confined)
        if line.startswith("perf "):
            if not shutil.which("perf"):
                pytest.skip("no perf on PATH")
            library.run(
                "perf", "record", "-Ng", "-e", "cpu-clock:u", "-o", "perf.data", "./app", cwd=folder
            )
        line = PORTS.sub(f"127.0.0.1:{server.port}", line.removeprefix("sudo "))
        line = re.sub(r"\b(PID|1234)\b", str(python_pid), line)
        line = line.replace("/mnt/backup/", "").replace("-http :8080", "-top")
        output = run_line(line, folder, environment)
        assert not re.search("warning|error", output, re.I), f"{line}: {output}"
        for name in re.findall(r"(?: -o |>)(\w+\.[\w.]+)", line):
            written = list(folder.glob(name.replace(".", "*.", 1)))
            assert written and all(path.stat().st_size for path in written), line
        if re.match(r"pyrometer query top|go tool|curl(?s:.*)SelectTop", line):
            assert "work" in output, line


@pytest.mark.parametrize(
    ("page", "number"),
    [
        (page.stem, number)
        for page in manual.PAGES
        for number in range(len(manual.examples("c", page.stem)))
    ],
)
def test_c(page, number, server, python_pid, tmp_path):
    code = manual.example("c", page, server, number).replace("localhost:6060", "localhost:0")
    if "int main" not in code:
        check = "error || !profiler" if "&profiler" in code else "error != NULL"
        code = f"""#include <pyrometer.h>
            #include <stdio.h>
            struct pyro_error *error;
            struct pyro_profiler *profiler;
            int pid = {python_pid};
            int main(void) {{ {code} work(); exit({check}); }}"""
    source = tmp_path / "example.c"
    source.write_text(WORK + code.replace("...", "work();"))
    # Fragments free nothing.
    leaky = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    environment = os.environ | leaky | {"PYROMETER_SERVER_ADDRESS": server.url}
    done = library.run(library.program(source, "-Werror"), cwd=tmp_path, env=environment)
    assert done.stderr == ""
    for name in re.findall(r'"(\w+\.(?:html|svg|pb\.gz))"', code):
        assert list(tmp_path.glob(name.replace(".", "*.", 1)))
    if "pyro_agent_start" in code:
        assert server.total('{service_name="shop"}') > 0


def test_the_servers_files(tmp_path):
    (tmp_path / "grafana.password").write_text("secret")
    (tmp_path / "team-a").write_text("other")
    variables = {"AGENT_TOKEN": "token", "STATE_DIRECTORY": tmp_path / "state"}
    for page in "server", "access":
        ((_, text),) = manual.examples("yaml", page)
        (tmp_path / "server.yml").write_text(text.replace("/run/secrets/", ""))
        with Server(tmp_path / page, "--config", tmp_path / "server.yml", variables=variables) as s:
            assert s.ingest("shop", "main 1", check=False).status == 401
            s.ingest("shop", "main 1", headers={"Authorization": "Bearer token"})
            assert "warning" not in s.log


def test_the_scrape_jobs(tmp_path):
    static, more, pods = (text for _, text in manual.examples("yaml", "scraping"))
    with ExitStack() as stack:
        target, api = stack.enter_context(mock_target()), stack.enter_context(mock_target())
        pods = pods.replace("- role: pod", f"- role: pod\n        api-server: http://{api.address}")
        text = static.replace("localhost:6060", target.address) + more + pods.partition("\n")[2]
        (tmp_path / "server.yml").write_text(text)
        server = stack.enter_context(Server(tmp_path / "data", "--config", tmp_path / "server.yml"))
        listed = eventually(lambda: server.request("GET", "/targets").json())
        assert {each["profile"] for each in listed} == {"cpu", "mem", "goroutines"}
        assert any(each["url"].endswith("/profile?seconds=10") for each in listed)
        path = eventually(lambda: api.visits)[0].path
        assert "/namespaces/shop/pods?" in path and "labelSelector=tier" in path
        assert "unknown" not in server.log


def test_the_rules_for_ebpf(server, group):
    unit = group.below("worker.service")
    with Ebpf(server.url, group, config=manual.example("yaml", "whole-machine", server)):
        unit.run(named("worker"), "burn", 100, "--queue", "mail")
        unit.run(named("cron"), "burn", 100)
    assert "jobs.mail" in server.label_values("service_name")
    assert "cron" not in server.label_values("program")
