"""`pyrometer ebpf` labels processes with their pods. The test plays the kubelet's part."""

import hashlib

from support import services
from support.kubernetes import ADMIN, NOBODY
from support.machine import BURN, Ebpf, named, series, stacks
from support.scraping import eventually


class Pod:
    def __init__(self, cluster, group, node, name, **metadata):
        self.cluster, self.name = cluster, name
        self.container = hashlib.sha256(name.encode()).hexdigest()
        self.body = {
            "metadata": {"namespace": "shop", "name": name, **metadata},
            "spec": {"nodeName": node, "containers": [{"name": "web", "image": "shop:1"}]},
        }
        cluster.put("pods", self.body)
        uid = cluster.uid("pods", "shop", name).replace("-", "_")
        self.group = group.below(
            f"kubepods.slice/kubepods-pod{uid}.slice/cri-containerd-{self.container}.scope"
        )

    def report_container(self):
        status = {"name": "web", "image": "shop:1", "imageID": "", "ready": True, "restartCount": 0}
        status["containerID"] = f"containerd://{self.container}"
        self.cluster.put("pods", self.body | {"status": {"containerStatuses": [status]}})
        return self


def on_node(cluster, server, group, node, *flags, token=ADMIN, **config):
    access = cluster.discovery("pod")
    config["kubernetes"] = {key: access[key] for key in ("api-server", "tls-config")}
    config["kubernetes"]["bearer-token"] = token
    flags = ["--kubernetes-node", node, "--log-level", "debug", *flags]
    return Ebpf(server.url, group, *flags, config=config)


def test_a_pods_processes_get_its_labels_and_its_workloads_name(cluster, group, server):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "uid": "1", "controller": True}
    labels = {"app.kubernetes.io/name": "storefront", "app.kubernetes.io/version": "1.2"}
    labelled = Pod(cluster, group, "one", "front-0", labels=labels).report_container()
    deployed = Pod(
        *(cluster, group, "one", "cart-5d9c7-abcde"),
        labels={"pod-template-hash": "5d9c7"},
        ownerReferences=[owner | {"name": "cart-5d9c7"}],
    ).report_container()
    elsewhere = Pod(cluster, group, "another", "stranger").report_container()
    with on_node(cluster, server, group, "one", "--only-services") as agent:
        agent.await_log("pod shop/.* is at", times=2)
        for pod in (labelled, deployed):
            pod.group.run(named("app"), "burn", 100)
        group.below("sshd.service").run(named("daemon"), "burn", 50)
    assert elsewhere.name not in agent.log
    assert sorted(server.label_values("service_name")) == ["cart", "storefront"]
    assert series(server, service_name="storefront", program="app") == [
        {
            "service_name": "storefront",
            "program": "app",
            "namespace": "shop",
            "pod": "front-0",
            "node": "one",
            "container_name": "web",
            "container_id": labelled.container,
            "app_kubernetes_io_name": "storefront",
            "app_kubernetes_io_version": "1.2",
        }
    ]
    assert stacks(server, service_name="cart", pod=deployed.name).share(*BURN) > 0.8


def test_samples_from_before_a_container_is_reported_get_its_labels(cluster, group, server):
    with on_node(cluster, server, group, "two", "--upload-interval", "100ms") as agent:
        pod = Pod(cluster, group, "two", "late")
        pod.group.run(named("migration"), "burn", 100)
        # This shows that the period of those samples has ended.
        group.run(named("marker"), "burn", 20)
        eventually(lambda: "marker" in server.label_values("program"))
        assert "migration" not in server.label_values("program")
        pod.report_container()
        eventually(lambda: "migration" in server.label_values("program"))
    assert "warning" not in agent.log
    found = stacks(server, program="migration", pod="late", container_name="web")
    assert found.total() == stacks(server, program="migration").total() > 0.08e9


def test_rules_see_a_pods_labels_and_annotations_as_they_change(cluster, group, server):
    rules = [
        {"source-labels": ["__meta_kubernetes_pod_annotation_team"], "target-label": "team"},
        {"source-labels": ["__meta_kubernetes_pod_label_quiet"], "regex": "1", "action": "drop"},
    ]
    quiet = Pod(cluster, group, "three", "quiet", labels={"quiet": "1"}).report_container()
    pod = Pod(cluster, group, "three", "owned", annotations={"team": "old"}).report_container()
    flags = ["--upload-interval", "100ms"]
    with on_node(cluster, server, group, "three", *flags, relabel_configs=rules) as agent:
        agent.await_log("pod shop/.* is at", times=2)
        quiet.group.run(named("secret"), "burn", 50)
        service = services.start(pod.group, "bash")
        service.work(20)
        pod.body["metadata"]["annotations"]["team"] = "new"
        pod.report_container()
        eventually(lambda: service.work(20) or "new" in server.label_values("team"))
    assert server.label_values("team") == ["new", "old"]
    assert "secret" not in server.label_values("program")


def test_without_the_right_to_list_pods_it_says_so_and_loses_nothing(cluster, group, server):
    pod = Pod(cluster, group, "four", "hidden").report_container()
    with on_node(cluster, server, group, "four", token=NOBODY) as agent:
        agent.await_log("forbidden.*new pods go without their labels")
        pod.group.run(named("app"), "burn", 100)
    assert stacks(server, service_name="app", container_id=pod.container).share(*BURN) > 0.8
