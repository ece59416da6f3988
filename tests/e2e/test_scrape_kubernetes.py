"""Kubernetes discovery, against a mock and against the real API server."""

import json

import pytest
from support.kubernetes import ADMIN, NOBODY, mock_cluster
from support.scraping import Scraper, eventually, job, mock_target

META = "__meta_kubernetes_"


@pytest.fixture(scope="module")
def target():
    with mock_target() as server:
        yield server


def pod(namespace, name, *, ip="127.0.0.1", phase="Running", ports=(), **metadata):
    declared = [{"name": n, "containerPort": number, "protocol": "TCP"} for n, number in ports]
    return {
        "metadata": {"namespace": namespace, "name": name, **metadata},
        "spec": {"containers": [{"name": "main", "image": "shop:1", "ports": declared}]},
        "status": {"phase": phase, **({"podIP": ip} if ip else {})},
    }


def redirected(name, discovery, target):
    """A job whose targets keep their address as `instance`, and are all fetched from `target`."""
    rules = [
        {"source-labels": ["__address__"], "target-label": "instance"},
        {"target-label": "__address__", "replacement": target.address},
        {"target-label": "__name__", "replacement": name},
        {"source-labels": [META + "pod_name"], "target-label": "pod"},
    ]
    return job(name, kubernetes_sd_configs=[discovery], relabel_configs=rules, scrape_interval="1h")


def pods(server, name=None):
    return sorted(each["labels"]["pod"] for each in server.targets(name))


def discovered(server, name):
    """Returns the labels by address, without META."""
    found = [each["discoveredLabels"] for each in server.targets(name)]
    return {
        labels["__address__"]: {key.removeprefix(META): value for key, value in labels.items()}
        for labels in found
    }


# The rules that KubeVela's addon and Pyroscope's Helm example give the server.
ANNOTATION_RULES = r"""
    relabel-configs:
      - source-labels: [__meta_kubernetes_pod_annotation_pyroscope_io_scrape]
        action: keep
        regex: true
      - source-labels: [__meta_kubernetes_pod_annotation_pyroscope_io_application_name]
        action: replace
        target-label: __name__
      - source-labels: [__meta_kubernetes_pod_annotation_pyroscope_io_scheme]
        action: replace
        regex: (https?)
        target-label: __scheme__
      - source-labels: [__address__, __meta_kubernetes_pod_annotation_pyroscope_io_port]
        action: replace
        regex: ([^:]+)(?::\d+)?;(\d+)
        replacement: $1:$2
        target-label: __address__
      - action: labelmap
        regex: __meta_kubernetes_pod_label_(.+)
      - source-labels: [__meta_kubernetes_namespace]
        action: replace
        target-label: kubernetes_namespace
      - source-labels: [__meta_kubernetes_pod_name]
        action: replace
        target-label: kubernetes_pod_name
      - source-labels: [__meta_kubernetes_pod_phase]
        regex: Pending|Succeeded|Failed|Completed
        action: drop
      - action: labelmap
        regex: __meta_kubernetes_pod_annotation_pyroscope_io_profile_(.+)
        replacement: __profile_$1
"""


def test_pods_are_scraped_by_their_annotations_as_kubevela_sets_it_up(cluster, target, tmp_path):
    def annotated(name, more=None, **keys):
        notes = {"scrape": "true", "application-name": "shop", "port": str(target.server_port)}
        notes = {f"pyroscope.io/{key}": value for key, value in {**notes, **(more or {})}.items()}
        labels = {"app.kubernetes.io/name": "shop"}
        cluster.put("pods", pod("vela", name, annotations=notes, labels=labels, **keys))

    annotated("two-ports", ports=[("web", 8080), ("admin", 8081)])
    annotated("tuned", {"profile-cpu-enabled": "false", "profile-mem-path": "/heap"})
    annotated("unwanted", {"scrape": "false"})
    annotated("finished", phase="Succeeded")
    annotated("unplaced", ip=None)
    discovery = cluster.discovery("pod")
    del discovery["api-server"]  # as inside a pod, but for the files of the service account
    config = f"""
log-level: debug
scrape-configs:
  - job-name: kubernetes-pods
    enabled-profiles: [cpu, mem]
    scrape-interval: 1s
    kubernetes-sd-configs: [{json.dumps(discovery)}]{ANNOTATION_RULES}"""
    variables = {"KUBERNETES_SERVICE_HOST": "localhost", "KUBERNETES_SERVICE_PORT": cluster.port}
    with Scraper(tmp_path, config, variables=variables) as server:
        root = f"http://{target.address}"
        eventually(
            lambda: {(t["labels"]["kubernetes_pod_name"], t["url"]) for t in server.targets()},
            {
                ("two-ports", f"{root}/debug/pprof/profile?seconds=1"),
                ("two-ports", f"{root}/debug/pprof/heap"),
                ("tuned", f"{root}/heap"),
            },
        )
        assert len(server.targets()) == 3
        eventually(lambda: server.label_values("kubernetes_pod_name"), ["tuned", "two-ports"])
        assert server.label_values("service_name") == ["shop"]
        assert server.label_values("app_kubernetes_io_name") == ["shop"]
        assert server.label_values("kubernetes_namespace") == ["vela"]


def test_pods_come_and_go_within_namespaces_and_selectors(cluster, target, tmp_path):
    wanted = {"labels": {"tier": "web"}}
    cluster.put("pods", pod("one", "a", **wanted))
    cluster.put("pods", pod("one", "unlabelled"))
    cluster.put("pods", pod("three", "elsewhere", **wanted))
    by_label, by_field = {"label": "tier=web"}, {"field": "metadata.name=unlabelled"}
    jobs = [
        redirected(
            name, cluster.discovery("pod", "one", "two", selectors=[{"role": "pod", **by}]), target
        )
        for name, by in {"label": by_label, "field": by_field}.items()
    ]
    with Scraper(tmp_path, jobs) as server:
        eventually(lambda: pods(server, "label"), ["a"])
        eventually(lambda: pods(server, "field"), ["unlabelled"])
        cluster.put("pods", pod("two", "b", **wanted))
        eventually(lambda: pods(server, "label"), ["a", "b"])
        cluster.put("pods", pod("one", "a", labels={"tier": "db"}))
        eventually(lambda: pods(server, "label"), ["b"])
        cluster.delete("pods", "two", "b")
        eventually(lambda: pods(server, "label"), [])
        assert "stay as they were" not in server.log


def test_every_role_has_prometheus_labels(cluster, target, tmp_path):
    owner = {"apiVersion": "v1", "kind": "Rig", "name": "rig", "uid": "1", "controller": True}
    notes = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    ports = [("web", 8080), ("pprof", 6060)]
    shop = pod(
        "roles", "p", ip="192.0.2.7", ports=ports, ownerReferences=[owner], annotations=notes
    )
    shop["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    named = {"namespace": "roles", "name": "shop"}
    spec = {"type": "ClusterIP", "ports": [{"name": "web", "port": 80, "protocol": "TCP"}]}
    reference = {"targetRef": {"kind": "Pod", "name": "p", "namespace": "roles"}}
    web = {"ports": [{"name": "web", "port": 8080, "protocol": "TCP"}]}
    addresses = {
        "addresses": [{"ip": "192.0.2.7", **reference}],
        "notReadyAddresses": [{"ip": "192.0.2.8"}],
    }
    entry = {"addresses": ["192.0.2.7"], "conditions": {"ready": True}, **reference}
    of_shop = {**named, "name": "shop-x", "labels": {"kubernetes.io/service-name": "shop"}}
    node_status = {
        "addresses": [{"type": "InternalIP", "address": "2001:db8::1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
    }
    cluster.put("pods", shop)
    cluster.put("services", {"metadata": {**named, "labels": {"team": "a"}}, "spec": spec})
    cluster.put("endpoints", {"metadata": named, "subsets": [{**addresses, **web}]})
    cluster.put(
        "endpointslices", {"metadata": of_shop, "addressType": "IPv4", "endpoints": [entry], **web}
    )
    cluster.put("nodes", {"metadata": {"name": "n", "labels": {"a/b": "c"}}, "status": node_status})

    of_pod = {"pod_name": "p", "pod_container_port_name": "web", "namespace": "roles"}
    joined = {**of_pod, "service_name": "shop", "service_label_team": "a"}
    expected = {
        "pod": {
            "192.0.2.7:8080": {**of_pod, "pod_ready": "true", "pod_controller_kind": "Rig"},
            "192.0.2.7:6060": {"pod_container_image": "shop:1", "pod_container_init": "false"},
        },
        "service": {
            "shop.roles.svc:80": {"service_port_name": "web", "service_labelpresent_team": "true"}
        },
        "endpoints": {
            "192.0.2.7:8080": {**joined, "endpoint_ready": "true", "endpoint_port_name": "web"},
            "192.0.2.7:6060": {**joined, "pod_container_port_name": "pprof"},
            "192.0.2.8:8080": {"endpoints_name": "shop", "endpoint_ready": "false"},
        },
        "endpointslice": {
            "192.0.2.7:8080": {**joined, "endpointslice_endpoint_conditions_ready": "true"},
            "192.0.2.7:6060": {**joined, "pod_container_port_name": "pprof"},
        },
        "node": {"[2001:db8::1]:10250": {"node_name": "n", "node_label_a_b": "c"}},
    }
    jobs = [redirected(role, cluster.discovery(role, "roles"), target) for role in expected]
    with Scraper(tmp_path, jobs) as server:
        for role, by_address in expected.items():
            eventually(lambda role=role: set(discovered(server, role)), set(by_address))
            for address, labels in discovered(server, role).items():
                assert labels.items() >= by_address[address].items()
        assert "hunter2" not in json.dumps(server.targets())

        def team():
            return discovered(server, "endpoints")["192.0.2.8:8080"].get("service_label_team")

        cluster.put("services", {"metadata": {**named, "labels": {"team": "b"}}, "spec": spec})
        eventually(team, "b")
        cluster.delete("endpoints", "roles", "shop")
        eventually(lambda: discovered(server, "endpoints"), {})


def test_a_refusal_is_explained_and_a_new_token_is_picked_up(cluster, target, tmp_path):
    names = sorted(f"p{number}" for number in range(260))  # more than a page
    for name in names:
        cluster.put("pods", pod("many", name))
    (tmp_path / "token").write_text(NOBODY)
    discovery = cluster.discovery("pod", "many", **{"bearer-token-file": "token"})
    with Scraper(tmp_path, [redirected("many", discovery, target)]) as server:
        eventually(lambda: '403; pods is forbidden: User "nobody" cannot list' in server.log)
        (tmp_path / "token").write_text(ADMIN)
        eventually(lambda: pods(server), names)


def test_a_broken_watch_resumes_or_lists_again(target, tmp_path):
    with mock_cluster() as cluster:
        cluster.put("pods", pod("one", "a"))
        with Scraper(tmp_path, [redirected("j", cluster.discovery("pod"), target)]) as server:
            eventually(lambda: pods(server), ["a"])
            with cluster.unwatched(forget=False):
                cluster.put("pods", pod("one", "b"))
            eventually(lambda: pods(server), ["a", "b"])
            assert cluster.lists == 1
            with cluster.unwatched(forget=True):
                cluster.delete("pods", "one", "a")
            eventually(lambda: pods(server), ["b"])
            assert cluster.lists == 2
            assert "stay as they were" not in server.log
