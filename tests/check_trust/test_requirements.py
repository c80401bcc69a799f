"""The same files and flags go to check-trust and to the real program, and each breach is one for both."""

import json
from contextlib import suppress

import pytest
import yaml

from tests.rigs import pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.pki import SERVER, make_ca, make_leaf
from tests.rigs.processes import Daemon, Exited
from tests.trust import harness
from tests.trust.harness import authority, certificate, check, deployment, issuer, kubeconfig, secret, small_plane

ROOT, CLIENTS, PROXY, ETCD = (make_ca(name) for name in ("root", "clients", "proxy", "etcd"))
MIDDLE = make_ca("middle", issuer=CLIENTS)
IDENTITIES = {
    "root": ROOT,
    "clients": CLIENTS,
    "proxy-ca": PROXY,
    "etcd-ca": ETCD,
    "chain": MIDDLE.with_chain(CLIENTS),
    "serving": make_leaf("api", issuer=ROOT, usages=[SERVER], hosts=["127.0.0.1", "10.96.0.1", "*.cp.svc"]),
    "etcd": make_leaf("etcd", issuer=ETCD, usages=[SERVER], hosts=["etcd"]),
    "client": make_leaf("client", issuer=CLIENTS),
    "nameless": make_leaf("", issuer=CLIENTS, groups=["nodes"]),
    "proxy": make_leaf("front", issuer=PROXY),
    "stranger": make_leaf("stranger", issuer=PROXY),
}
FILES = {
    f"{name}.{suffix}": text
    for name, identity in IDENTITIES.items()
    for suffix, text in (("crt", pki.bundle(identity, *identity.chain)), ("key", identity.key_pem))
}
API_SERVER = {
    "client-ca-file": "clients.crt",
    "tls-cert-file": "serving.crt",
    "tls-private-key-file": "serving.key",
    "service-cluster-ip-range": "10.96.0.0/12",
    "kubelet-client-certificate": "client.crt",
    "kubelet-client-key": "client.key",
    "requestheader-client-ca-file": "proxy-ca.crt",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-allowed-names": "other,front",
    "proxy-client-cert-file": "proxy.crt",
    "proxy-client-key-file": "proxy.key",
    "service-account-signing-key-file": "root.key",
    "service-account-key-file": "root.crt",
}
MANAGER = {
    "root-ca-file": "root.crt",
    "cluster-signing-cert-file": "clients.crt",
    "cluster-signing-key-file": "clients.key",
}


def plane(api_server=None, manager=None, files=None, etcd=None):
    """A value that names one of the files becomes its path."""
    files = FILES | (files or {})
    programs = {"kube-apiserver": API_SERVER | (api_server or {}), "kube-controller-manager": MANAGER | (manager or {})}
    workloads = [
        deployment(program, {flag: f"secret/pki/{value}" if value in files else value for flag, value in flags.items()})
        for program, flags in (programs | ({"etcd": etcd} if etcd else {})).items()
    ]
    return [*workloads, secret("pki", files)]


def findings(*args, **kwargs):
    """Each error's rule, with the first flag that it names."""
    errors = [result for result in check(plane(*args, **kwargs)).results if result.severity == "error"]
    return {(result.tags["rule"], result.message.partition(":")[0].partition(",")[0]) for result in errors}


def as_arguments(flags, folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return [f"--{flag}={folder / value if value in FILES else value}" for flag, value in flags.items()]


def test_a_whole_control_plane_passes_without_a_warning_of_these_rules():
    outcome = check(plane())
    assert (outcome.errors, outcome.found("warning")) == ([], {("unpublished", "pki")})


@pytest.mark.parametrize(
    ("change", "finding", "refusal"),
    [
        ({"tls-private-key-file": "client.key"}, ("key-pair", "--tls-cert-file"), "does not match"),
        ({"tls-private-key-file": ""}, ("bad-flags", "--tls-cert-file"), "missing filename for serving cert"),
        ({"proxy-client-key-file": "client.key"}, ("key-pair", "--proxy-client-cert-file"), "does not match"),
        ({"requestheader-allowed-names": "front, "}, ("bad-flags", "--requestheader-allowed-names"), "empty value"),
    ],
)
def test_what_stops_the_api_server(change, finding, refusal, tmp_path):
    assert findings(change) == {finding}
    with pytest.raises(Exited, match=refusal), ApiServer(extra_flags=as_arguments(API_SERVER | change, tmp_path)):
        pass


def test_whom_the_api_server_does_not_let_in(tmp_path):
    assert findings({"proxy-client-cert-file": "stranger.crt", "proxy-client-key-file": "stranger.key"}) == {
        ("client-name", "--proxy-client-cert-file")
    }
    assert findings(
        manager={"kubeconfig": "config"},
        files={"config": kubeconfig(IDENTITIES["nameless"]).replace("//api", "//127.0.0.1")},
    ) == {("client-name", "--kubeconfig")}
    assert findings({"service-account-key-file": "client.crt"}) == {("key-pair", "--service-account-signing-key-file")}
    assert findings({"kubelet-client-key": "client.crt"}) == {("key-pair", "--kubelet-client-certificate")}
    leaf_as_signer = {"cluster-signing-cert-file": "client.crt", "cluster-signing-key-file": "client.key"}
    assert findings({"client-ca-file": "client.crt"}, leaf_as_signer) == {
        ("signer-file", "--cluster-signing-cert-file")
    }

    # The rig verifies service accounts' tokens with a key of its own, which is not this one.
    flags = {
        flag: value for flag, value in API_SERVER.items() if flag.startswith(("requestheader", "service-account-s"))
    }
    flags |= {"kubelet-client-certificate": "client.crt", "kubelet-client-key": "client.crt"}
    trusted = pki.bundle(CLIENTS, IDENTITIES["client"])
    with ApiServer(extra_flags=as_arguments(flags, tmp_path), client_ca=trusted) as server:

        def as_proxy(name):
            path, headers = "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"X-Remote-User": "al"}
            return server.request("POST", path, {}, client_cert=IDENTITIES[name], headers=headers).status

        assert "Loading client cert failed" in (server.folder / "kube-apiserver.log").read_text()
        assert (as_proxy("proxy"), as_proxy("stranger")) == (201, 401)
        assert server.whoami(client_cert=IDENTITIES["client"])["username"] == "client"
        assert server.request("GET", "/api", client_cert=IDENTITIES["nameless"]).status in (401, 403)
        assert server.whoami(client_cert=make_leaf("node", issuer=IDENTITIES["client"])) is None
        server.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a", "namespace": "default"}})
        reply = server.request("POST", "/api/v1/namespaces/default/serviceaccounts/a/token", {"spec": {}})
        assert server.whoami(token=reply.expect_success("token")["status"]["token"]) is None


def start_manager(flags, config, folder, until):
    (folder / "config").write_text(json.dumps(config))
    fixed = ["--secure-port=0", "--leader-elect=false", "--controllers=csrsigning", f"--kubeconfig={folder / 'config'}"]
    with Daemon(["kube-controller-manager", *fixed, *as_arguments(flags, folder)], log=folder / "log") as manager:
        manager.wait_until(lambda: until in manager.output())


SERVING_SIGNER = {
    f"cluster-signing-kubelet-serving-{part}-file": f"root.{part.replace('cert', 'crt')}" for part in ("cert", "key")
}


@pytest.mark.parametrize(
    ("change", "finding", "refusal"),
    [
        ({}, None, None),
        (
            {"cluster-signing-cert-file": "chain.crt", "cluster-signing-key-file": "chain.key"},
            "signer-file",
            "expected 1 certificate, found 2",
        ),
        ({"cluster-signing-key-file": "root.key"}, "key-pair", "does not match"),
        (SERVING_SIGNER, "bad-flags", "at the same time"),
    ],
)
def test_what_stops_the_controller_manager(change, finding, refusal, apiserver, tmp_path):
    found = findings({"client-ca-file": "chain.crt"}, change)
    assert found == ({(finding, "--cluster-signing-cert-file")} if finding else set())
    config = json.loads(apiserver.kubeconfig.read_text())
    if refusal is None:
        start_manager(MANAGER, config, tmp_path, "csrsigning-legacy-unknown")
    else:
        with pytest.raises(Exited, match=refusal):
            start_manager(MANAGER | change, config, tmp_path, "csrsigning-legacy-unknown")


@pytest.mark.parametrize(
    ("section", "change", "finding", "complaint"),
    [
        ("cluster", {"tls-server-name": "api.example.com"}, "serving-name", "certificate is not valid for any names"),
        (
            "cluster",
            {"certificate-authority-data": harness.encoded(PROXY.cert_pem)},
            "serving-untrusted",
            "unknown authority",
        ),
        ("user", {"client-key-data": harness.encoded(ROOT.key_pem)}, "key-pair", "does not match"),
    ],
)
def test_what_keeps_the_controller_manager_from_the_api_server(
    section, change, finding, complaint, apiserver, tmp_path
):
    def config(authority, change):
        made = yaml.safe_load(kubeconfig(IDENTITIES["client"]))
        made["clusters"][0]["cluster"] = {
            "server": apiserver.url,
            "certificate-authority-data": harness.encoded(authority.cert_pem),
        }
        made[f"{section}s"][0][section] |= change
        return made | {"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}], "current-context": "c"}

    for given, wanted in (({}, set()), (change, {finding})):
        found = findings(manager={"kubeconfig": "config"}, files={"config": json.dumps(config(ROOT, given))})
        assert {rule for rule, _ in found} == wanted
    # It logs a failed leader election at once, and anything else only after ten seconds.
    with suppress(Exited):
        start_manager(MANAGER | {"leader-elect": "true"}, config(apiserver.ca, change), tmp_path, complaint)
    assert complaint in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({}, None),
        ({"service-cluster-ip-range": "10.128.0.0/16,fd00::/112"}, "serving-name"),
        ({"etcd-servers": "https://etcd:2379,https://etcd-1:2379"}, "serving-name"),
        ({"etcd-cafile": "root.crt"}, "serving-untrusted"),
    ],
)
def test_the_names_and_signers_that_the_api_servers_flags_ask_for(change, rule):
    flags = {"etcd-servers": "https://etcd:2379", "etcd-cafile": "etcd-ca.crt"} | change
    assert {found for found, _ in findings(flags, etcd={"cert-file": "etcd.crt"})} == {rule} - {None}


@pytest.mark.parametrize(
    ("host", "serves"), [("API.cp.svc.", True), ("a.b.cp.svc", False), ("api", False), ("[::1]", False)]
)
def test_a_wildcard_covers_one_label_and_the_common_name_nothing(host, serves):
    config = kubeconfig(IDENTITIES["client"]).replace("https://api", f"https://{host}:6443")
    assert bool(findings(manager={"kubeconfig": "config"}, files={"config": config})) != serves


def test_every_use_of_the_allowed_names_counts():
    objects = plane()
    harness.container_of(objects, "kube-apiserver")["args"].append("--requestheader-allowed-names=more")
    assert check(objects).errors == []


def test_what_cert_manager_will_issue_is_held_to_the_same():
    def found(signer, key):
        flags = {"cluster-signing-cert-file": f"secret/{signer}/tls.crt", "cluster-signing-key-file": f"secret/{key}"}
        authorities = [*authority("root"), *authority("top"), *authority("middle", "top"), *authority("low", "middle")]
        trusted = {"client-ca-file": f"secret/{signer}/tls.crt"}
        servers = small_plane(trusted, flags | {"root-ca-file": "secret/root/tls.crt"})
        return check([issuer("self", {"selfSigned": {}}), *authorities, certificate("unused", "top"), *servers]).found()

    assert found("middle", "middle/tls.key") == set()
    assert found("low", "low/tls.key") == {("signer-file", "low")}
    assert found("top", "middle/tls.key") == found("top", "top/ca.crt") == {("key-pair", "top")}


def test_files_of_the_node_are_one_error_whose_exemption_works():
    objects = small_plane(
        {"client-ca-file": "/pki/ca.crt", "etcd-certfile": "/pki/e.crt"}, {"root-ca-file": "/pki/ca.crt"}
    )
    shared, on_node = check(objects).errors
    assert "containers[0].args: --client-ca-file: the client bundle" in shared
    exemption = yaml.safe_load(on_node[on_node.index("{") : on_node.rindex("}") + 1])
    assert exemption["name"] == ["/pki/ca.crt", "/pki/e.crt"]
    assert check(objects, exemptions=[exemption]).errors == [shared]
