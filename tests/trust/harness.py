"""Builds control planes as dicts, and runs the two functions on them in process."""

import base64
import json

import yaml

import krm_sdk
from krmkit.steps.engine.pipeline import as_function
from tests.harness import Printed
from tests.rigs import pki

NAMESPACE = "cp"
CLIENT, SERVER = ["digital signature", "client auth"], ["digital signature", "server auth"]


class Outcome(Printed):
    def found(self, severity="error"):
        """Each finding's rule and the last part of its name. Any other result of that severity is (None, message)."""
        return {
            (result.tags["rule"], result.tags["name"].rpartition("/")[2]) if result.tags else (None, result.message)
            for result in self.results
            if result.severity == severity
        }


def dump(objects):
    return (
        objects if isinstance(objects, str) else yaml.dump_all(json.loads(json.dumps(objects)), Dumper=yaml.CSafeDumper)
    )


def config(kind, spec):
    return {"apiVersion": "krmkit.dev/v1", "kind": kind, "metadata": {"name": "trust"}, "spec": spec}


def _run(kind, objects, spec):
    resources = krm_sdk.ResourceList(krm_sdk.parse_objects(dump(objects)), krm_sdk.KubeObject(config(kind, spec)))
    output = krm_sdk.run(as_function, resources)
    outcome = Outcome(krm_sdk.dump_objects(output.items), output.results)
    assert not [error for error in outcome.errors if "internal error" in error]
    return outcome


def check(objects, **spec):
    text = dump(objects)
    outcome = _run("CheckTrust", text, spec)
    assert outcome.text == text
    return outcome


def split(objects, **spec):
    return _run("SplitTrust", objects, {"rootIssuer": {"name": "root"}, "trustNamespace": NAMESPACE} | spec)


def one(objects, kind, name):
    (found,) = [each for each in objects if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


def without(objects, kind, name):
    gone = one(objects, kind, name)
    return [each for each in objects if each is not gone]


def container_of(objects, name):
    return one(objects, "Deployment", name)["spec"]["template"]["spec"]["containers"][0]


def made(api_version, kind, name, namespace=NAMESPACE, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(name, files, namespace=NAMESPACE):
    return made("v1", "Secret", name, namespace, data={key: encoded(text) for key, text in files.items()})


def tls(name, identity, namespace=NAMESPACE):
    return secret(name, {"tls.crt": pki.bundle(identity, *identity.chain), "tls.key": identity.key_pem}, namespace)


def config_map(name, files, namespace=NAMESPACE):
    return made("v1", "ConfigMap", name, namespace, data=files)


def bundle(name, *identities, namespace=NAMESPACE):
    return config_map(name, {"ca.crt": pki.bundle(*identities)}, namespace)


def kubeconfig(identity=None, *, client=None, authority=None):
    user = {"client-certificate": client} if client else {"token": "a-bearer-token"}
    if identity:
        user = {"client-certificate-data": encoded(identity.cert_pem), "client-key-data": encoded(identity.key_pem)}
    cluster = {"server": "https://api"} | ({"certificate-authority": authority} if authority else {})
    return yaml.safe_dump({"clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}]})


def issuer(name, spec=None, kind="Issuer"):
    spec = spec or {"ca": {"secretName": name}}
    return made("cert-manager.io/v1", kind, name, NAMESPACE if kind == "Issuer" else None, spec=spec)


def certificate(name, signer, usages=CLIENT, *, kind="Issuer", namespace=NAMESPACE, **spec):
    spec = {"commonName": name, "secretName": name, "issuerRef": {"name": signer, "kind": kind}} | spec
    return made(
        "cert-manager.io/v1", "Certificate", name, namespace, spec=spec | ({"usages": usages} if usages else {})
    )


def authority(name, signer="self"):
    return [certificate(name, signer, None, isCA=True), issuer(name)]


def trust_bundle(name, *sources):
    spec = {"sources": list(sources), "target": {"configMap": {"key": "ca.crt"}}}
    return made("trust.cert-manager.io/v1alpha1", "Bundle", name, None, spec=spec)


def deployment(program, flags, *, extra_mounts=(), name=None, namespace=NAMESPACE):
    """A value of `secret/NAME/KEY` or `configMap/NAME/KEY` becomes a path, with its mount and volume."""
    mounted = [
        value.split("/")[:2]
        for value in (*flags.values(), *extra_mounts)
        if value.startswith(("secret/", "configMap/"))
    ]
    volumes = {
        f"{kind.lower()}-{source}": (kind, source, {"secretName" if kind == "secret" else "name": source})
        for kind, source in mounted
    }
    container = {
        "name": "main",
        "image": f"registry.example/{program}:v1",
        "command": [program],
        "args": [
            f"--{flag}={'/' * value.startswith(('secret/', 'configMap/'))}{value}" for flag, value in flags.items()
        ],
        "volumeMounts": [{"name": key, "mountPath": f"/{kind}/{source}"} for key, (kind, source, _) in volumes.items()],
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": key, kind: body} for key, (kind, _, body) in volumes.items()],
    }
    labels = {"app": program}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return made("apps/v1", "Deployment", name or program, namespace, spec=spec)


def small_plane(api_server=None, manager=None, namespace=NAMESPACE):
    """Trusts the ConfigMap client-ca, and gives pods the ConfigMap root-ca."""
    return [
        deployment(
            "kube-apiserver", {"client-ca-file": "configMap/client-ca/ca.crt"} | (api_server or {}), namespace=namespace
        ),
        deployment(
            "kube-controller-manager",
            {"root-ca-file": "configMap/root-ca/ca.crt"} | (manager or {}),
            namespace=namespace,
        ),
    ]


def one_root_plane():
    """A whole control plane on cert-manager, in which one root signs everything and every bundle is that root."""
    root = "secret/root/tls.crt"
    clients = ["kcm", "scheduler", "admin", "kubelet-client", "front-proxy", "etcd-client"]

    def component(program, client, flags):
        flags = {"kubeconfig": f"configMap/kubeconfigs/{client}"} | flags
        return deployment(program, flags, extra_mounts=[f"secret/{client}", root])

    api_server = {
        "client-ca-file": "secret/apiserver/ca.crt",
        "tls-cert-file": "secret/apiserver/tls.crt",
        "tls-private-key-file": "secret/apiserver/tls.key",
        "kubelet-client-certificate": "secret/kubelet-client/tls.crt",
        "kubelet-client-key": "secret/kubelet-client/tls.key",
        "proxy-client-key-file": "secret/front-proxy/tls.key",
        "etcd-keyfile": "secret/etcd-client/tls.key",
        "requestheader-client-ca-file": root,
        "requestheader-allowed-names": "front-proxy",
        "proxy-client-cert-file": "secret/front-proxy/tls.crt",
        "etcd-cafile": root,
        "etcd-certfile": "secret/etcd-client/tls.crt",
    }
    signing = {"cluster-signing-cert-file": root, "cluster-signing-key-file": "secret/root/tls.key"}
    etcd = {
        "cert-file": "secret/etcd/tls.crt",
        "trusted-ca-file": root,
        "peer-cert-file": "secret/etcd-peer/tls.crt",
        "peer-trusted-ca-file": root,
    }
    kubeconfigs = {name: kubeconfig(client=f"/secret/{name}/tls.crt", authority=f"/{root}") for name in clients[:2]}
    return [
        issuer("self", {"selfSigned": {}}),
        *authority("root"),
        *(certificate(name, "root") for name in clients),
        *(certificate(name, "root", SERVER, dnsNames=["api"]) for name in ("apiserver", "etcd")),
        certificate("etcd-peer", "root", [*CLIENT, "server auth"]),
        config_map("kubeconfigs", kubeconfigs),
        deployment("kube-apiserver", api_server),
        component("kube-controller-manager", "kcm", {"root-ca-file": root, **signing}),
        component("kube-scheduler", "scheduler", {}),
        deployment("etcd", etcd),
    ]


SIGNERS = [
    {"name": "control-plane", "certificates": ["kcm", "scheduler", "admin"], "bundles": ["client-ca"]},
    {"name": "to-kubelet", "certificates": ["kubelet-client"], "bundles": ["client-ca", "kubelet-client-ca"]},
    {"name": "front-proxy", "certificates": ["front-proxy"], "bundles": ["front-proxy-ca"]},
    {"name": "etcd", "certificates": ["etcd-client", "etcd-peer"], "bundles": ["etcd-ca"]},
]
PHASES = ["trust-both", "reissue", "split"]
