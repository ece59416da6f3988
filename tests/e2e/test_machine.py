"""`pyrometer ebpf` on a cgroup or a process: who is profiled, and under which labels."""

import socket
import subprocess

import pytest
from support import PYROMETER, machine, profiling, services
from support.machine import BURN, Ebpf, named, series, stacks
from support.scraping import eventually
from support.server import Server

CONTAINER = "c0ffee" * 10 + "0123"

# Its arguments: a program, and a folder that then holds it only for this process.
IN_OWN_MOUNTS = 'mount -t tmpfs none "$2" && cp "$1" "$2/boxed" && exec "$2/boxed" burn 100'


@pytest.fixture(scope="module")
def host(module_group, tmp_path_factory):
    """A server that holds the profile of a cgroup which is laid out as a machine's are."""
    group = module_group
    early = services.start(group.below("system.slice/early.service"), "bash")
    with Server(tmp_path_factory.mktemp("store")) as server:
        with Ebpf(server.url, group, "--tag", "region=eu"):
            early.work(50)
            subprocess.run([named("outsider"), "burn", "50"], check=True, capture_output=True)
            group.run(named("plain"), "in_kernel", 100)
            group.below("system.slice/postgresql@15-main.service").run(named("db"), "forks", 50, 2)
            group.below("user.slice/user-7.slice/session-1.scope").run(named("editor"), "burn", 50)
            group.below(f"system.slice/docker-{CONTAINER}.scope").run(
                *("unshare", "--mount", "--pid", "--fork", "sh", "-c", IN_OWN_MOUNTS, "sh"),
                *(profiling.program("gcc"), profiling.open_folder()),
            )
            group.run("sh", "-c", f"for i in $(seq 20); do {named('brief')} burn 20; done")
        yield server


def test_each_process_is_labelled_by_its_program_unit_and_container(host):
    expected = {
        "plain": {"service_name": "plain"},
        "editor": {"service_name": "editor"},
        "bash": {"service_name": "early", "systemd_unit": "early.service"},
        "db": {"service_name": "postgresql", "systemd_unit": "postgresql@15-main.service"},
        "boxed": {"service_name": "boxed", "container_id": CONTAINER},
    }
    common = {"region": "eu", "hostname": socket.gethostname()}
    for program, labels in expected.items():
        assert series(host, program=program) == [{"program": program, **labels, **common}]
    assert host.label_values("pyroscope_spy") == ["ebpfspy"]


def test_nothing_outside_the_cgroup_is_profiled(host):
    assert "outsider" not in host.label_values("program")


def test_the_total_is_the_cgroups_cpu_time(host, module_group):
    assert host.total() == pytest.approx(module_group.cpu_ns(), rel=0.15)


@pytest.mark.parametrize("program", ["db", "boxed", "brief"])
def test_forked_contained_and_brief_processes_have_whole_named_stacks(host, program):
    assert stacks(host, program=program).share(program, *BURN) > 0.8


def test_stacks_go_on_into_the_kernel(host):
    found = stacks(host, program="plain")
    in_kernel = [stack for stack in found if "syscall" in stack[:-1]]
    assert in_kernel
    assert all(stack[:2] == ("plain", "_start") for stack in in_kernel)


@pytest.mark.vm
def test_interpreters_show_their_programs_whenever_they_started(bpf, group, server):
    fleet = [services.start(group, "python"), services.start(group, "php")]
    with Ebpf(server.url, group):
        fleet.append(services.start(group, "ruby"))
        for service in fleet * 3:
            service.work(100)
    for name in ("orders", "catalog"):
        assert stacks(server, service_name=name).share("serve", "handle") > 0.7
    ruby = stacks(server, service_name="billing")
    assert ruby.through("Object#serve", "Object#handle") > 0.2e9


def test_a_process_that_moves_to_another_unit_follows(group, server):
    with Ebpf(server.url, group, "--upload-interval", "100ms"):
        service = services.start(group.below("one.service"), "bash")
        service.work(20)
        group.below("two.service").adopt(service.process.pid)
        eventually(lambda: service.work(20) or "two" in server.label_values("service_name"))
    assert {"one", "two"} <= {each["service_name"] for each in series(server, program="bash")}


def test_a_cgroup_that_is_made_anew_is_followed(group, server):
    unit = group.below("restarted.service")
    with Ebpf(server.url, unit, "--log-level", "debug") as agent:
        unit.remove()
        unit.folder.mkdir()
        agent.await_log("followed anew")
        unit.run(profiling.program("gcc"), "burn", 100)
    assert stacks(server, service_name="restarted").share(*BURN) > 0.8


RULES = """
only-services: true
relabel-configs:
  - {source-labels: [program], regex: "secret.*", action: drop}
  - source-labels: [__meta_process_command_line]
    regex: ".*/(?P<job>[a-z]+)-worker burn .*"
    target-label: service_name
    replacement: jobs.${job}
  - {regex: hostname|systemd_unit, action: labeldrop}
"""


def test_rules_rename_and_drop_and_only_services_leaves_out_the_rest(mode, group, server):
    unit = group.below("queue.service")
    with Ebpf(server.url, group, "--mode", mode, config=RULES):
        for where, name in [(unit, "mail-worker"), (unit, "secret-worker"), (group, "no-unit")]:
            where.run(named(name), "burn", 150)
    assert {"service_name": "jobs.mail", "program": "mail-worker"} in series(server)
    assert not {"secret-worker", "no-unit"} & set(server.label_values("program"))
    assert stacks(server, service_name="jobs.mail").share(*BURN) > 0.8
    # What is dropped does not come back as time that no sample covers.
    assert server.total() < 1.5 * server.total(machine.selector(program="mail-worker"))


def test_an_application_name_makes_one_service_of_all(group, server):
    with Ebpf(server.url, group, "--application-name", "fleet{team=core}"):
        group.run(named("one"), "burn", 30)
        group.run(named("two"), "burn", 30)
    assert server.label_values("service_name") == ["fleet"]
    assert {"one", "two"} <= {each.get("program") for each in series(server, team="core")}


@pytest.mark.parametrize("flags", [[], ["--detect-subprocesses"]])
def test_a_pid_is_profiled_until_it_ends_and_its_children_on_request(group, server, flags):
    script = f"read go; {named('child')} burn 100; exec {named('parent')} burn 100"
    target = group.below("shop.service").start(
        "sh", "-c", f"echo; {script}", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    target.stdout.readline()
    with Ebpf(server.url, target.pid, *flags) as agent:
        group.run(named("neighbour"), "burn", 50)
        target.communicate(b"\n")
        assert agent.process.wait(120) == 0
    programs = set(server.label_values("program"))
    assert programs & {"parent", "child", "neighbour"} == {"parent", *["child"][: len(flags)]}
    assert stacks(server, service_name="shop", program="parent").share(*BURN) > 0.8


@pytest.mark.parametrize(
    ("flags", "config", "message"),
    [
        (["--pid", "2147483647"], None, "give --cgroup or --pid, not both"),
        (["sleep", "1"], None, 'to run a program, use "pyrometer exec"'),
        (["--mode", "preload"], None, "--mode must be auto, bpf or perf"),
        (["--profile", "heap"], None, "--profile"),
        (["--max-memory-mib", "10"], None, "--max-memory-mib"),
        (["--kubernetes-node", "Node,1"], None, "is no node's name"),
        (["--kubernetes-node", "node-1"], None, "needs a pod to run in"),
        ([], "relabel-configs:\n  - {action: shred}", "line 2"),
        ([], "relabel-configs:\n  - {regex: '(', action: labeldrop}", "line 2"),
        ([], "only-servces: true", 'unknown setting "only-servces"'),
    ],
)
def test_a_mistake_is_explained(group, host, flags, config, message):
    assert message in Ebpf(host.url, group, *flags, config=config).refusal()


def test_a_missing_cgroup_or_process_is_explained(group, host):
    gone = group.below("gone")
    gone.remove()
    assert f"there is no cgroup {gone.name}" in Ebpf(host.url, gone).refusal()
    assert "there is no process" in Ebpf(host.url, 2**31 - 1).refusal()


def test_an_ordinary_user_is_told_what_it_takes(group, host):
    if not profiling.IS_ROOT:
        pytest.skip("only root can become another user")
    options = {"binary": profiling.public_binary(), **profiling.as_ordinary_user()}
    message = Ebpf(host.url, group, "--mode", "bpf", **options).refusal()
    assert f"cannot profile {group.folder}" in message
    assert "CAP_BPF" in message


def test_the_help_offers_only_what_is_accepted():
    text = subprocess.check_output([PYROMETER, "ebpf", "--help"], text=True)
    assert "--cgroup" in text
    assert not any(word in text for word in ("preload", "heap"))
