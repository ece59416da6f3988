"""The Helm chart and the KubeVela addon, on a real API server. The test is the kubelet."""

import base64
import json
import os
from pathlib import Path

import pytest
from support import PYROMETER, ROOT, library, manual
from support.agent import certificate
from support.kubernetes import ADMIN, real_cluster
from support.machine import BURN, Ebpf, named, stacks
from support.scraping import eventually, mock_target
from support.server import Server

CHART, ADDON = ROOT / "deploy/helm/pyrometer", ROOT / "deploy/kubevela/pyrometer"
GROUPS = {"StatefulSet": "apis/apps/v1", "DaemonSet": "apis/apps/v1", "Deployment": "apis/apps/v1"}
GROUPS |= dict.fromkeys(["ClusterRole", "ClusterRoleBinding"], "apis/rbac.authorization.k8s.io/v1")


@pytest.fixture(scope="module")
def api(tools, tmp_path_factory):
    programs = ROOT / ".cache/runtimes/kubernetes/bin"
    with real_cluster(programs, tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


class Namespace:
    """One that admits only pods of the "restricted" standard."""

    def __init__(self, api, name):
        self.api, self.name = api, name
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})

    def path(self, kind):
        scope = "" if kind.startswith("Cluster") else f"/namespaces/{self.name}"
        return f"/{GROUPS.get(kind, 'api/v1')}{scope}/{kind.lower()}s"

    def get(self, kind, name):
        return json.loads(self.api.call("GET", f"{self.path(kind)}/{name}"))

    def create(self, kind, body):
        self.api.call("POST", f"{self.path(kind)}?fieldValidation=Strict", body)

    def pod_of(self, kind, name):
        return self.get(kind, name)["spec"]["template"]

    def admit(self, pod):
        """As a StatefulSet does, it gives the pod a volume for its data, if it has none."""
        volumes = {"data": {"name": "data", "emptyDir": {}}}
        volumes |= {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        spec = pod["spec"] | {"volumes": list(volumes.values())}
        self.create("Pod", {"metadata": {"generateName": "trial-"}, "spec": spec})

    def token_of(self, pod):
        path = f"{self.path('ServiceAccount')}/{pod['spec']['serviceAccountName']}/token"
        return json.loads(self.api.call("POST", path, {"spec": {}}))["status"]["token"]

    def flags_of(self, pod, folder):
        """Writes the pod's files, and returns its flags with their paths in that folder."""
        secret = self.get("Secret", pod["spec"]["volumes"][0]["secret"]["secretName"])
        for name, content in secret["data"].items():
            (folder / name).write_bytes(base64.b64decode(content))
        words = pod["spec"]["containers"][0]["args"][1:]
        return [word.replace("/etc/pyrometer", str(folder)) for word in words]

    def may(self, pod, verb, resource):
        user = f"system:serviceaccount:{self.name}:{pod['spec']['serviceAccountName']}"
        review = {
            "spec": {"user": user, "resourceAttributes": {"verb": verb, "resource": resource}}
        }
        answer = self.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return json.loads(answer)["status"]["allowed"]


@pytest.fixture
def namespace(api):
    return Namespace(api, f"n{os.urandom(4).hex()}")


@pytest.fixture
def helm(tools, api, namespace, tmp_path):
    def install(values, check=True):
        (tmp_path / "values.json").write_text(json.dumps(values))
        flags = ["--kube-apiserver", f"https://localhost:{api.port}", "--kube-token", ADMIN]
        flags += ["--kube-ca-file", certificate()[0], "--namespace", namespace.name]
        words = ["upgrade", "--install", "pyrometer", CHART, "--values", tmp_path / "values.json"]
        return library.run(tools / "helm", *words, *flags, check=check, env={"HOME": tmp_path})

    return install


def serve(flags, folder, **options):
    return Server(
        None, *flags, "--api-bind-addr=127.0.0.1:0", "--storage-path", folder / "data", **options
    )


def test_the_manuals_settings_make_a_chart(tools):
    lines = [line for _, line in manual.commands("deployment") if line.startswith("helm install")]
    for line, kind in zip(lines, ("DaemonSet", "Deployment"), strict=True):
        line = line.replace("helm install", f"{tools}/helm template")
        assert f"kind: {kind}" in library.run("sh", "-c", line, cwd=ROOT).stdout


def test_a_single_server_runs_restricted_with_its_file(tools, helm, namespace, tmp_path):
    library.run(tools / "helm", "lint", "--strict", CHART)
    helm({})
    assert not namespace.may(namespace.pod_of("StatefulSet", "pyrometer"), "list", "pods")
    config = {"credentials": [{"token": "${TOKEN}", "allow": "read"}], "max-disk-mib": 2000000}
    ingress = {"enabled": True, "host": "profiles.example.com", "tlsSecret": "tls"}
    helm({"server": {"config": config, "discovery": True, "ingress": ingress}})
    pod = namespace.pod_of("StatefulSet", "pyrometer")
    namespace.admit(pod)
    assert (
        namespace.get("Service", "pyrometer")["spec"]["selector"].items()
        <= pod["metadata"]["labels"].items()
    )
    assert namespace.may(pod, "watch", "endpoints") and not namespace.may(pod, "list", "secrets")
    with serve(namespace.flags_of(pod, tmp_path), tmp_path, variables={"TOKEN": "t"}) as server:
        probe = pod["spec"]["containers"][0]["readinessProbe"]["httpGet"]
        assert server.request("GET", probe["path"]).status == 200
        assert server.call("ProfileTypes", {}).status == 401
        assert server.call("ProfileTypes", {}, {"Authorization": "Bearer t"}).status == 200


def test_a_clusters_pods_get_their_roles(helm, namespace, tmp_path):
    cluster = {"enabled": True, "bucket": "profiles/a", "compactors": 2, "region": "eu-west-1"}
    assert "server.existingSecret" in helm({"cluster": cluster}, check=False).stderr
    assert "replica" in helm({"cluster": {"replica": 1}}, check=False).stderr
    helm({"cluster": cluster, "server": {"existingSecret": "keys", "filesSecret": "ca"}})
    for name, roles in ("pyrometer", "write,read"), ("pyrometer-compactor", "compact"):
        pod = namespace.pod_of("Deployment", name)
        namespace.admit(pod)
        assert pod["spec"]["containers"][0]["envFrom"] == [{"secretRef": {"name": "keys"}}]
        flags = namespace.flags_of(pod, tmp_path)
        assert f"--role={roles}" in flags
        flags += ["--api-bind-addr=127.0.0.1:0", "--postgres-url=host=/absent"]
        done = library.run(PYROMETER, "server", *flags, check=False)
        assert "--postgres-url: PostgreSQL: connection" in done.stderr  # and so it took the rest


def test_the_agent_needs_each_of_its_privileges_and_no_more(
    api, helm, namespace, group, server, tmp_path
):
    def seen_with(capabilities):
        """What it shows of another user's programs, one of which is in a container."""
        dropping = "--no-new-privs --inh-caps=-all --bounding-set=-all"
        kept = "".join(f",+{name.lower()}" for name in capabilities)
        (wrapper := tmp_path / "as_pod").write_text(
            f'#!/bin/sh\nexec setpriv {dropping}{kept} {PYROMETER} "$@"'
        )
        wrapper.chmod(0o755)
        inside = f"mount -t tmpfs none /mnt; install -o 65534 -m 700 {named('app')} /mnt; exec $*"
        run = os.urandom(4).hex()
        agent = Ebpf(server.url, group, *flags, f"--tag=run={run}", config=config, binary=wrapper)
        if not {"BPF", "PERFMON"} <= capabilities:
            return {"refusal"} if "CAP_BPF" in agent.refusal() else set()
        with agent:
            user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
            group.run("unshare", "-m", "sh", "-ec", inside, "-", *user, "/mnt/app", "burn", 300)
            group.run(
                *user,
                "/usr/bin/python3",
                "-c",
                "def work(): [*range(10**6)]\nfor _ in range(30): work()",
            )
        found = stacks(server, run=run)
        paths = {"native": BURN, "python": ("<module>", "work"), "kernel": ("handle_mm_fault",)}
        return {kind for kind, path in paths.items() if found.through(*path)}

    helm({"server": {"enabled": False}, "agent": {"enabled": True, "serverAddress": server.url}})
    pod = namespace.pod_of("DaemonSet", "pyrometer-agent")
    assert pod["spec"]["hostPID"] and not any("hostPath" in each for each in pod["spec"]["volumes"])
    assert namespace.may(pod, "watch", "pods") and not namespace.may(pod, "list", "secrets")
    flags = [word.replace("$(NODE)", "one") for word in namespace.flags_of(pod, tmp_path)]
    config = {"only-services": False, "kubernetes": {"bearer-token": namespace.token_of(pod)}}
    config["kubernetes"] |= {key: api.discovery("pod")[key] for key in ("api-server", "tls-config")}
    flags.append("--mode=bpf")
    granted = set(pod["spec"]["containers"][0]["securityContext"]["capabilities"]["add"])
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel asks for SYS_ADMIN, which covers the others")
    assert seen_with(granted) == {"native", "python", "kernel"}
    for missing in granted:
        assert seen_with(granted - {missing}) != {"native", "python", "kernel"}, missing


def test_the_addons_server_runs_restricted_and_scrapes_annotated_pods(
    tools, api, namespace, tmp_path
):
    given = {"namespace": namespace.name, "config": {"retention": "7d"}}
    files = "".join((ADDON / name).read_text() for name in ("template.cue", "parameter.cue"))
    application = cue(tools, f"{files}\nparameter: {json.dumps(given)}", "output")
    for each in application["spec"]["components"][0]["properties"]["objects"]:
        namespace.create(each["kind"], each)
    pod = namespace.pod_of("StatefulSet", "pyrometer")
    namespace.admit(pod)

    # Outside a pod, the job must be told where the API server is.
    flags = namespace.flags_of(pod, tmp_path)
    config = json.loads(library.run(tools / "cue", "export", tmp_path / "server.yml").stdout)
    assert config["retention"] == "7d"
    (job,) = config["scrape-configs"]
    job["kubernetes-sd-configs"] = [
        api.discovery("pod", **{"bearer-token": namespace.token_of(pod)})
    ]
    job["scrape-interval"] = "1s"
    (tmp_path / "server.yml").write_text(json.dumps(config))
    with mock_target() as target, serve(flags, tmp_path) as server:
        for name, scrape in ("shop", "true"), ("other", "false"):
            notes = {"scrape": scrape, "application-name": name, "port": str(target.server_port)}
            metadata = {"namespace": "apps", "name": name, "labels": {"tier": "web"}}
            metadata["annotations"] = {f"pyroscope.io/{key}": text for key, text in notes.items()}
            spec = {"containers": [{"name": "app", "image": "app"}]}
            status = {"phase": "Running", "podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}
            api.put("pods", {"metadata": metadata, "spec": spec, "status": status})
        eventually(lambda: server.label_values("service_name"), ["shop"])
        assert server.label_values("tier") == ["web"]


def cue(tools, text, expression):
    command = [tools / "cue", "export", "-e", expression, "cue:", "-"]
    return json.loads(library.run(*command, input=text).stdout)


def test_the_trait_sets_the_first_containers_variables(tools):
    def variables(**given):
        pod = {"containers": [{"name": "main"}, {"name": "sidecar"}]}
        context = {"name": "cart", "output": {"spec": {"template": {"spec": pod}}}}
        text = (ADDON / "definitions/pyrometer.cue").read_text()
        text += f"\ncontext: {json.dumps(context)}\ntemplate: parameter: {json.dumps(given)}"
        (container,) = cue(tools, text, "template.patch.spec.template.spec.containers")
        assert container["name"] == "main"
        return {each["name"].removeprefix("PYROSCOPE_"): each["value"] for each in container["env"]}

    assert variables(server="http://a:4040", appName="shop", logger="pyroscope.StandardLogger") == {
        "SERVER_ADDRESS": "http://a:4040",
        "APP_NAME": "shop",
        "APPLICATION_NAME": "shop",
        "LOGGER": "pyroscope.StandardLogger",
    }
    assert variables(server="a") == {
        "SERVER_ADDRESS": "a",
        "APP_NAME": "cart",
        "APPLICATION_NAME": "cart",
    }
    with pytest.raises(AssertionError, match="incomplete"):
        variables(appName="shop")
