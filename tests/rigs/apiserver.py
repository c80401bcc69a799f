"""A real kube-apiserver and etcd on loopback, with RBAC and no controllers.

The fixtures `apiserver` and `crd_apiserver` (the same server, with the upstream CRDs) are shared by a
whole test process: use names of your own. For other flags start another, which takes a few seconds:

    with ApiServer(service_cidr="10.128.0.0/16,fd00:1::/112", extra_flags=["--oidc-..."]) as server:
        server.apply(obj)                    # a dict; returns what was stored, or raises ApiError
        server.validate(objs)                # stores only missing namespaces; ApiError lists every refusal
        server.get(obj), server.delete(obj)  # need only apiVersion, kind and metadata
        server.install_crds(paths)
        server.can("alice", ["devs"], "get", "deployments.apps", namespace="team-a")
        server.whoami(token=jwt)             # {"username": ..., "groups": [...]}, or None for a 401
        server.set_client_ca(pki.bundle(ca)) # returns once the server uses it
        server.whoami(client_cert=leaf)      # a pki.Identity, or the paths (cert_file, key_file)
        server.request("GET", "/api/v1/pods", token=server.tokens["nobody"])   # .status, .body, .warnings
        server.kubectl("apply", "-f", "-", stdin=text)     # as the admin; so is server.kubeconfig

Requests are the admin's unless given a token or a certificate. `users={"bob": ["devs"]}` adds to
`server.tokens`. `server.url` and `server.ca` locate and verify it. A server that refuses its flags raises
`processes.Exited`. RBAC changes reach the authorizer a moment after the write: call `sync_rbac()` before
`can`. `start_controllers()` adds role aggregation, without which admin, edit and view grant nothing.
`load_objects(text)` turns manifests into dicts.
"""

import http.client
import json
import secrets
import ssl
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

import yaml

from tests.rigs import pki
from tests.rigs.processes import PATIENCE, Daemon, PortTaken, free_ports, wait_until
from tests.rigs.tools import run

_RBAC = "rbac.authorization.k8s.io/v1"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    """Reads dates and a plain `=` as strings, as Kubernetes does."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


def load_objects(text):
    return [obj for obj in yaml.load_all(text, _Loader) if obj]


class ApiError(Exception):
    """The server refused something."""


@dataclass(frozen=True)
class Response:
    status: int
    body: object  # Parsed where it is JSON.
    warnings: list[str]

    def expect_success(self, what):
        if self.status >= 300:
            message = self.body.get("message") if isinstance(self.body, dict) else self.body
            raise ApiError(f"{what}: {self.status} {message}")
        return self.body


class ApiServer:
    def __init__(self, *, extra_flags=(), service_cidr="10.96.0.0/12", users=None, client_ca=""):
        self._flags = [f"--service-cluster-ip-range={service_cidr}", *extra_flags]
        self._users = {"admin": ["system:masters"], "nobody": [], **(users or {})}
        self._first_client_ca = client_ca
        self._discovered = {}
        self._controllers = None
        self.tokens = {user: secrets.token_hex(16) for user in self._users}
        self.ca = pki.make_ca("rig-serving-ca")

    def __enter__(self):
        for attempts_left in reversed(range(5)):
            with ExitStack() as stack:
                try:
                    self._start(stack)
                except PortTaken:
                    if attempts_left:
                        continue
                    raise
                self._stack = stack.pop_all()
                break
        return self

    def __exit__(self, *_):
        self._stack.close()

    def request(self, method, path, body=None, *, token=None, client_cert=None, content_type=None, headers=None):
        """One request, on a new connection so that it meets the current client CAs. PATCH is a merge."""
        context = ssl.create_default_context(cadata=self.ca.cert_pem)
        if isinstance(client_cert, pki.Identity):
            client_cert = client_cert.write(tempfile.mkdtemp(dir=self.folder))
        if client_cert:
            context.load_cert_chain(*client_cert)
        elif token is None:
            token = self.tokens["admin"]
        default_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Content-Type": content_type or default_type, **(headers or {})}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=PATIENCE)
        try:
            payload = None if body is None else json.dumps(body, ensure_ascii=False).encode()
            connection.request(method, path, payload, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        is_json = "json" in reply.getheader("Content-Type", "")
        return Response(reply.status, json.loads(text) if is_json else text, reply.headers.get_all("Warning", []))

    def path(self, obj):
        """The object's URL path. A namespaced object that names no namespace is in `default`."""
        resource, metadata = self._resource(obj), obj.get("metadata", {})
        scope = f"/namespaces/{metadata.get('namespace') or 'default'}" if resource["namespaced"] else ""
        name = quote(metadata.get("name", ""), safe="")
        return f"{_api_root(obj['apiVersion'])}{quote(scope)}/{resource['name']}/{name}"

    def apply(self, obj, *, dry_run=False, strict=True):
        """Server-side apply. With `strict=False`, a create or replace, which drops unknown fields."""
        if not strict:
            return self._write_leniently(obj, dry_run=dry_run)
        query = {"fieldManager": "rig", "force": "true", **_write_options(dry_run=dry_run, strict=True)}
        path = f"{self.path(obj)}?{urlencode(query)}"
        reply = self.request("PATCH", path, obj, content_type="application/apply-patch+yaml")
        return reply.expect_success(_label(obj))

    def get(self, obj):
        """The stored object, or None."""
        reply = self.request("GET", self.path(obj))
        return None if reply.status == 404 else reply.expect_success(_label(obj))

    def delete(self, obj):
        self.request("DELETE", self.path(obj)).expect_success(_label(obj))

    def validate(self, objs):
        refusals = []
        for obj in objs:
            try:
                self._validate(obj)
            except ApiError as error:
                refusals.append(str(error))
        if refusals:
            raise ApiError("\n".join(refusals))

    def install_crds(self, paths):
        objs = [obj for path in paths for obj in load_objects(Path(path).read_text(encoding="utf-8"))]
        crds = [obj for obj in objs if obj["kind"] == "CustomResourceDefinition"]
        for crd in crds:
            # No webhook runs here, so each version is judged by its own schema.
            crd["spec"].pop("conversion", None)
            self.apply(crd)
        for crd in crds:
            wait_until(lambda crd=crd: self._is_served(crd), f"{_label(crd)} to be established")

    def can(self, user, groups, verb, resource, namespace=None, *, name=None):
        """Whether RBAC allows it. `resource` is as for kubectl: `pods`, `pods/log`, `deployments.apps`."""
        resource, _, subresource = resource.partition("/")
        resource, _, group = resource.partition(".")
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        attributes |= {"namespace": namespace, "name": name}
        spec = {"user": user, "groups": list(groups), "resourceAttributes": attributes}
        reply = self.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return reply.expect_success("SubjectAccessReview")["status"]["allowed"]

    def whoami(self, *, token=None, client_cert=None):
        path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
        reply = self.request("POST", path, {}, token=token, client_cert=client_cert)
        if reply.status == 401:
            return None
        return reply.expect_success("SelfSubjectReview")["status"]["userInfo"]

    def sync_rbac(self):
        """Wait until the authorizer has seen every role and binding written so far."""
        # Each kind's changes arrive in order, so a new object of each kind marks the end.
        name = f"rig-sync-{secrets.token_hex(4)}"
        markers = []
        for kind, resource in [("Role", "pods"), ("ClusterRole", "secrets")]:
            common = {"apiVersion": _RBAC, "metadata": {"name": name}}
            rule = {"apiGroups": [""], "resources": [resource], "verbs": ["get"]}
            grant = {"roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": name}]}
            markers += [common | {"kind": kind, "rules": [rule]}, common | {"kind": f"{kind}Binding"} | grant]
        for marker in markers:
            self.apply(marker)
        wait_until(lambda: all(self.can(name, [], "get", r, "default") for r in ("pods", "secrets")), "RBAC")
        for marker in markers:
            self.delete(marker)

    def set_client_ca(self, pem):
        """Trust these client CAs instead, and wait until the server does."""
        witness = self._write_client_ca(pem)
        wait_until(lambda: self.whoami(client_cert=witness), "the client CAs to be reloaded")

    def start_controllers(self):
        """Aggregate ClusterRoles and publish kube-root-ca.crt, from now until the server stops."""
        if self._controllers:
            return
        argv = [
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--root-ca-file={self.folder / 'ca.crt'}",
            "--controllers=root-ca-certificate-publisher-controller,clusterrole-aggregation-controller",
        ]
        self._controllers = self._stack.enter_context(Daemon(argv, log=self.folder / "controllers.log"))
        # The view role's rules reach admin last, by way of edit.
        admin = {"apiVersion": _RBAC, "kind": "ClusterRole", "metadata": {"name": "admin"}}
        self._controllers.wait_until(lambda: "pods/log" in json.dumps(self.get(admin)["rules"]))
        self.sync_rbac()

    def kubectl(self, *args, **options):
        """Takes the options of `tools.run`."""
        cache = self.folder / "kubectl-cache"
        return run("kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", *args, **options)

    def _start(self, stack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apiserver-")))
        self.port, etcd_port, peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        etcd_url, peer_url = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
        etcd_argv = [
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        ]
        etcd = stack.enter_context(Daemon(etcd_argv, log=self.folder / "etcd.log"))
        # Its own log, not the port, which another test's etcd may have won.
        etcd.wait_until(lambda: "ready to serve client requests" in etcd.output())
        argv = [
            "kube-apiserver",
            f"--etcd-servers={etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--disable-admission-plugins=ServiceAccount",
            "--service-account-issuer=https://kubernetes.default.svc",
            *self._write_credentials(),
            *self._flags,
        ]
        server = stack.enter_context(Daemon(argv, log=self.folder / "kube-apiserver.log"))
        server.wait_until(lambda: "Serving securely" in server.output() and self._is_ready())

    def _write_credentials(self):
        """Write the server's keys and the admin's kubeconfig, and return the flags that name them."""
        ca_file, _ = self.ca.write(self.folder, "ca")
        serving = pki.make_leaf("kube-apiserver", issuer=self.ca, usages=[pki.SERVER], hosts=["127.0.0.1"])
        cert_file, key_file = serving.write(self.folder, "serving")
        account_cert, account_key = pki.make_leaf("service-accounts").write(self.folder, "service-accounts")
        token_file = self.folder / "tokens.csv"
        with token_file.open("w", encoding="utf-8") as rows:
            for user, groups in self._users.items():
                membership = f',"{",".join(groups)}"' if groups else ""
                print(f'{self.tokens[user]},"{user}","{user}"{membership}', file=rows)
        self._write_client_ca(self._first_client_ca)
        self.kubeconfig = self.folder / "kubeconfig"
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "rig", "cluster": {"server": self.url, "certificate-authority": str(ca_file)}}],
            "users": [{"name": "admin", "user": {"token": self.tokens["admin"]}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "admin"}}],
            "current-context": "rig",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))
        return [
            f"--tls-cert-file={cert_file}",
            f"--tls-private-key-file={key_file}",
            f"--service-account-key-file={account_cert}",
            f"--service-account-signing-key-file={account_key}",
            f"--token-auth-file={token_file}",
            f"--client-ca-file={self.folder / 'client-ca.crt'}",
        ]

    def _write_client_ca(self, pem):
        """Add a one-off CA to the bundle, and return its client, whose login proves the reload."""
        ca = pki.make_ca(f"rig-witness-{secrets.token_hex(4)}")
        draft = self.folder / "client-ca.new"
        draft.write_text(f"{pem}\n{ca.cert_pem}")
        draft.replace(self.folder / "client-ca.crt")
        return pki.make_leaf("rig-witness", issuer=ca)

    def _is_ready(self):
        try:
            return all(self.request("GET", path).status == 200 for path in ("/readyz", "/api/v1/namespaces/default"))
        except (OSError, http.client.HTTPException):
            return False

    def _find_resource(self, api_version, kind):
        if (api_version, kind) not in self._discovered:
            reply = self.request("GET", _api_root(api_version))
            for resource in reply.body["resources"] if reply.status == 200 else []:
                if "/" not in resource["name"]:
                    self._discovered[api_version, resource["kind"]] = resource
        return self._discovered.get((api_version, kind))

    def _resource(self, obj):
        resource = self._find_resource(obj["apiVersion"], obj["kind"])
        if resource is None:
            raise ApiError(f"{_label(obj)}: the server has no such kind in {obj['apiVersion']}")
        return resource

    def _is_served(self, crd):
        # Discovery lists a kind only once its CRD is established.
        spec = crd["spec"]
        versions = [f"{spec['group']}/{version['name']}" for version in spec["versions"] if version["served"]]
        return all(self._find_resource(version, spec["names"]["kind"]) for version in versions)

    def _write_leniently(self, obj, *, dry_run):
        # Server-side apply refuses unknown fields whatever fieldValidation says.
        method, path = "POST", self.path(obj).rpartition("/")[0]
        if stored := self.get(obj):
            method, path = "PUT", self.path(obj)
            obj = obj | {"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]} | obj["metadata"]}
        query = urlencode(_write_options(dry_run=dry_run, strict=False))
        return self.request(method, f"{path}?{query}", obj).expect_success(_label(obj))

    def _validate(self, obj):
        name = obj.get("metadata", {}).get("namespace")
        if name and self._resource(obj)["namespaced"]:
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
            if not self.get(namespace):
                self.apply(namespace)
        # A create, since an apply would merge with what another test stored under this name.
        collection = self.path(obj).rpartition("/")[0]
        query = urlencode(_write_options(dry_run=True, strict=True))
        reply = self.request("POST", f"{collection}?{query}", obj)
        # The name is looked up last, after validation and admission.
        if not (reply.status == 409 and reply.body["reason"] == "AlreadyExists"):
            reply.expect_success(_label(obj))


def _api_root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _label(obj):
    return f"{obj['kind']}/{obj.get('metadata', {}).get('name')}"


def _write_options(*, dry_run, strict):
    return {"fieldValidation": "Strict" if strict else "Ignore"} | ({"dryRun": "All"} if dry_run else {})
