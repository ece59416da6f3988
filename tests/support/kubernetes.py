"""A Kubernetes API server on loopback: the real one, or a mock that passes the same tests."""

import json
import os
import ssl
import subprocess
import threading
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from support.agent import certificate
from support.ports import free_ports
from support.scraping import Handler, eventually, listening

ADMIN, NOBODY = "admin-token", "nobody-token"  # the second has no rights


def path_of(resource, namespace=None):
    api = "/apis/discovery.k8s.io/v1" if resource == "endpointslices" else "/api/v1"
    return f"{api}/namespaces/{namespace}/{resource}" if namespace else f"{api}/{resource}"


class Cluster:
    port = None

    def discovery(self, role, *namespaces, **keys):
        """An item of kubernetes-sd-configs."""
        return {
            "role": role,
            "api-server": f"https://localhost:{self.port}",
            "tls-config": {"ca-file": str(certificate()[0])},
            "namespaces": {"names": namespaces},
            **({} if "bearer-token-file" in keys else {"bearer-token": ADMIN}),
            **keys,
        }


class RealCluster(Cluster):
    def __init__(self, port):
        self.port = port
        https = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=certificate()[0])
        )
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)

    def call(self, method, path, body=None, allowed=()):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {ADMIN}", "Content-Type": kind}
        data = body and json.dumps(body).encode()
        url = f"https://localhost:{self.port}{path}"
        try:
            request = urllib.request.Request(url, data, headers, method=method)
            with self._opener.open(request) as answer:
                return answer.read()
        except urllib.error.HTTPError as error:
            assert error.code in allowed, error.read()
            return False

    def is_ready(self):
        try:
            return self.call("GET", "/readyz", allowed=range(600))
        except OSError:
            return False

    def put(self, resource, body):
        namespace, name = body["metadata"].get("namespace"), body["metadata"]["name"]
        if namespace:
            self.call("POST", path_of("namespaces"), {"metadata": {"name": namespace}}, [409])
        collection = path_of(resource, namespace)
        if not self.call("POST", collection, body, [409]):
            self.call("PATCH", f"{collection}/{name}", {"metadata": body["metadata"]})
        if "status" in body:
            self.call("PATCH", f"{collection}/{name}/status", {"status": body["status"]})

    def uid(self, resource, namespace, name):
        found = json.loads(self.call("GET", f"{path_of(resource, namespace)}/{name}"))
        return found["metadata"]["uid"]

    def delete(self, resource, namespace, name):
        self.call("DELETE", f"{path_of(resource, namespace)}/{name}?gracePeriodSeconds=0")


@contextmanager
def real_cluster(programs, folder):
    """Runs etcd and kube-apiserver from the folder `programs`."""
    port, *etcd_ports = free_ports(3)
    client, peer = (f"http://127.0.0.1:{each}" for each in etcd_ports)
    (folder / "tokens").write_text(f"{ADMIN},admin,1,system:masters\n{NOBODY},nobody,2\n")
    cert, key = certificate()
    commands = [
        f"etcd --data-dir {folder}/etcd --unsafe-no-fsync --listen-client-urls {client}"
        f" --advertise-client-urls {client} --listen-peer-urls {peer}",
        f"kube-apiserver --etcd-servers {client} --bind-address 127.0.0.1 --secure-port {port}"
        " --advertise-address 127.0.0.1 --endpoint-reconciler-type none"
        f" --tls-cert-file {cert} --tls-private-key-file {key} --token-auth-file {folder}/tokens"
        " --authorization-mode RBAC --disable-admission-plugins ServiceAccount"
        f" --service-account-key-file {cert} --service-account-signing-key-file {key}"
        " --service-account-issuer https://localhost --service-cluster-ip-range 192.0.2.0/24",
    ]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        processes = []
        for name, *flags in map(str.split, commands):
            process = subprocess.Popen([programs / name, *flags], stdout=log, stderr=log)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        cluster = RealCluster(port)
        eventually(lambda: cluster.is_ready() or any(each.poll() for each in processes))
        assert cluster.is_ready(), (folder / "log").read_text()[-2000:]
        yield cluster


class MockCluster(Cluster):
    def __init__(self):
        self.changed = threading.Condition()
        self.objects = {}  # by (resource, namespace, name)
        self.history = []  # (key, before, after); a version is a length of this
        self.oldest = 0  # the first version from which a watch may start
        self.hang_ups = 0
        self.lists = 0

    def _change(self, key, body):
        with self.changed:
            self.history.append((key, self.objects.pop(key, None), body))
            if body:
                self.objects[key] = json.loads(json.dumps(body))
            self.changed.notify_all()

    def put(self, resource, body):
        key = resource, body["metadata"].get("namespace"), body["metadata"]["name"]
        self._change(key, {**body, "metadata": {**body["metadata"], "uid": self.uid(*key)}})

    def uid(self, *key):
        return str(uuid.uuid5(uuid.NAMESPACE_URL, repr(key)))

    def delete(self, resource, namespace, name):
        self._change((resource, namespace, name), None)

    @contextmanager
    def unwatched(self, *, forget):
        """Ends the watches before they see what the block does. `forget` compacts the history."""
        with self.changed:
            self.hang_ups += 1
            yield
            self.oldest = len(self.history) if forget else self.oldest
            self.changed.notify_all()


def _status(code, message):
    return {"kind": "Status", "status": "Failure", "message": message, "code": code}


class _Api(Handler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.query = {name: values[0] for name, values in parse_qs(url.query).items()}
        *front, self.resource = url.path.split("/")
        self.namespace = front[-1] if front[-2] == "namespaces" else None
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token == NOBODY:
            message = f'{self.resource} is forbidden: User "nobody" cannot list resource'
            self.answer(403, json.dumps(_status(403, message)).encode())
        elif token != ADMIN:
            self.answer(401, json.dumps(_status(401, "Unauthorized")).encode())
        elif url.path != path_of(self.resource, self.namespace):
            self.answer(404)
        elif "watch" in self.query:
            self.watch(self.server.cluster)
        else:
            self.answer(200, json.dumps(self.page(self.server.cluster)).encode())

    def selects(self, key, body):
        if not body or key[0] != self.resource or self.namespace not in (None, key[1]):
            return False
        labels = [f"{name}={value}" for name, value in body["metadata"].get("labels", {}).items()]
        fields = [
            f"metadata.name={key[2]}",
            f"spec.nodeName={body.get('spec', {}).get('nodeName')}",
        ]
        selectors = {"labelSelector": labels, "fieldSelector": fields}
        return all(self.query.get(name) in (None, *met) for name, met in selectors.items())

    def page(self, cluster):
        with cluster.changed:
            cluster.lists += 1
            version, start = map(int, self.query.get("continue", "0/0").split("/"))
            version = version if start else len(cluster.history)
            then = {key: after for key, _, after in cluster.history[:version]}
        items = [body for key, body in then.items() if self.selects(key, body)]
        end = start + int(self.query["limit"])
        more = {"continue": f"{version}/{end}"} if end < len(items) else {}
        return {"metadata": {"resourceVersion": str(version), **more}, "items": items[start:end]}

    def send_event(self, kind, body):
        line = json.dumps({"type": kind, "object": body}).encode() + b"\n"
        self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def send_change(self, version, key, before, after):
        was, is_now = self.selects(key, before), self.selects(key, after)
        if was or is_now:
            body = after if is_now else before
            body = {**body, "metadata": {**body["metadata"], "resourceVersion": str(version)}}
            self.send_event("DELETED" if not is_now else "MODIFIED" if was else "ADDED", body)

    def watch(self, cluster):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        version = int(self.query["resourceVersion"])
        with cluster.changed:
            hang_ups = cluster.hang_ups
            if version < cluster.oldest:
                self.send_event("ERROR", _status(410, "too old resource version"))
                hang_ups = None
            while hang_ups == cluster.hang_ups:
                for change in cluster.history[version:]:
                    version += 1
                    self.send_change(version, *change)
                cluster.changed.wait()
        self.wfile.write(b"0\r\n\r\n")


@contextmanager
def mock_cluster():
    with listening(_Api, tls=True) as server:
        cluster = server.cluster = MockCluster()
        cluster.port = server.server_port
        yield cluster
        with cluster.unwatched(forget=False):
            pass


@pytest.fixture(scope="module", params=["mock", "real"])
def cluster(request, tmp_path_factory):
    """The real one needs PYRO_TEST_KUBERNETES to name a folder with kube-apiserver and etcd."""
    if request.param == "mock":
        running = mock_cluster()
    elif programs := os.environ.get("PYRO_TEST_KUBERNETES"):
        running = real_cluster(Path(programs), tmp_path_factory.mktemp("kubernetes"))
    else:
        pytest.skip("no kube-apiserver and etcd; set PYRO_TEST_KUBERNETES to their folder")
    with running as started:
        yield started
