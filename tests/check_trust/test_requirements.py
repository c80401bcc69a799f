"""The same files and flags go to check-trust and to the real program, and each breach is one for both."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.rigs import pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.pki import SERVER, make_ca, make_leaf
from tests.rigs.processes import Daemon, Exited, free_ports, wait_until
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
    "etcd": make_leaf("etcd", issuer=ETCD, usages=[SERVER], hosts=["localhost"]),
    "edwards": replace(ROOT, key=Ed25519PrivateKey.generate()),
    "client": make_leaf("client", issuer=CLIENTS),
    "nameless": make_leaf("", issuer=CLIENTS, groups=["nodes"]),
    "proxy": make_leaf("front", issuer=PROXY),
    "stranger": make_leaf("stranger", issuer=PROXY),
}
FILES = {
    f"{name}.{suffix}": text
    for name, identity in IDENTITIES.items()
    for suffix, text in (("crt", pki.bundle(identity, *identity.chain)), ("key", identity.key_pem))
} | {"junk": "hello"}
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
        (
            {"service-account-signing-key-file": "edwards.key"},
            ("key-pair", "--service-account-signing-key-file"),
            "unknown private key type",
        ),
        ({"kubelet-certificate-authority": "junk"}, ("bad-flags", "--kubelet-certificate-authority"), "as PEM"),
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
    fixed = ["--secure-port=0", "--leader-elect=false", f"--kubeconfig={folder / 'config'}"]
    flags = {"controllers": "csrsigning"} | flags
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


def test_a_signer_that_is_switched_off_may_hold_anything(apiserver, tmp_path):
    flags = {"cluster-signing-cert-file": "chain.crt", "controllers": "-csrsigning,*"}
    assert findings({"client-ca-file": "chain.crt"}, flags) == set()
    start_manager(MANAGER | flags, json.loads(apiserver.kubeconfig.read_text()), tmp_path, "Caches are synced")


def test_the_controller_managers_key_for_tokens(apiserver, tmp_path):
    flag = "service-account-private-key-file"
    assert findings(manager={flag: "root.key"}) == set()
    for key in ("client.key", "edwards.key", "junk"):
        assert findings(manager={flag: key}) == {("key-pair", f"--{flag}")}
    config = json.loads(apiserver.kubeconfig.read_text())
    with pytest.raises(Exited, match="unknown private key type"):
        start_manager({flag: "edwards.key", "controllers": "serviceaccount-token"}, config, tmp_path, "are synced")


def test_each_named_certificate_needs_its_key(tmp_path):
    def found(*pairs):
        objects = plane()
        flags = [f"--tls-sni-cert-key=/secret/pki/{cert},/secret/pki/{key}:a.example" for cert, key in pairs]
        harness.container_of(objects, "kube-apiserver")["args"] += flags
        return check(objects).found()

    assert found(("etcd.crt", "etcd.key")) == set()
    assert found(("etcd.crt", "root.key"), ("etcd.crt", "etcd.key")) == {("key-pair", "pki")}
    flags = as_arguments({"tls-sni-cert-key": f"{tmp_path}/etcd.crt,{tmp_path}/root.key"}, tmp_path)
    with pytest.raises(Exited, match="does not match"), ApiServer(extra_flags=flags):
        pass


@pytest.mark.parametrize("text", ["${KEY}", "{{ .Values.key }}\n", "<path:secret/data/cp#key>"])
def test_a_key_that_a_later_tool_fills_in_is_no_finding(text):
    assert findings(files={"serving.key": text, "root.key": text}) == set()


@pytest.fixture(scope="module")
def etcd_port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("etcd")
    client, peer = free_ports(2)
    flags = {"cert-file": "etcd.crt", "key-file": "etcd.key", "data-dir": str(folder / "data")}
    flags |= dict.fromkeys(["listen-client-urls", "advertise-client-urls"], f"https://127.0.0.1:{client}")
    flags |= dict.fromkeys(["listen-peer-urls", "initial-advertise-peer-urls"], f"http://127.0.0.1:{peer}")
    flags["initial-cluster"] = f"default=http://127.0.0.1:{peer}"
    with Daemon(["etcd", *as_arguments(flags, folder)], log=folder / "log") as etcd:
        etcd.wait_until(lambda: "ready to serve client requests" in etcd.output())
        yield client


@pytest.mark.parametrize(
    ("servers", "authority", "rule", "logged"),
    [
        ("https://127.0.0.1:{0},https://localhost:{0}", "etcd-ca.crt", None, "Serving securely"),
        ("https://127.0.0.1:{0}", "etcd-ca.crt", "serving-name", "cannot validate certificate for 127.0.0.1"),
        ("127.0.0.1:{0}", "etcd-ca.crt", "serving-name", "cannot validate certificate for 127.0.0.1"),
        ("https://localhost:{0}", "root.crt", "serving-untrusted", "unknown authority"),
        ("https://localhost:{0}", "junk", "bad-flags", "unknown authority"),
    ],
)
def test_what_keeps_the_api_server_from_etcd(servers, authority, rule, logged, etcd_port, tmp_path):
    flags = {"etcd-servers": servers.format(etcd_port), "etcd-cafile": authority}
    assert {found for found, _ in findings(flags, etcd={"cert-file": "etcd.crt"})} == {rule} - {None}
    flags |= dict.fromkeys(["bind-address", "advertise-address"], "127.0.0.1")
    flags |= {"secure-port": str(*free_ports(1)), "endpoint-reconciler-type": "none", "service-account-issuer": "k8s"}
    with Daemon(["kube-apiserver", *as_arguments(API_SERVER | flags, tmp_path)], log=tmp_path / "log") as server:
        server.wait_until(lambda: logged in server.output())
        assert ("Serving securely" in server.output()) == (rule is None)


@pytest.mark.parametrize(
    "flags",
    [
        {"etcd-servers": "https://localhost:2379,https://member-2:2379"},
        {"etcd-servers": "https://member-2:2379", "etcd-servers-overrides": "/events#https://localhost:2379"},
    ],
)
def test_the_list_may_lack_some_of_etcds_members_and_have_another_etcd(flags):
    other = deployment("etcd", {"cert-file": "secret/pki/serving.crt"}, name="other")
    outcome = check([*plane(flags | {"etcd-cafile": "etcd-ca.crt"}, etcd={"cert-file": "etcd.crt"}), other])
    assert outcome.errors == []
    assert any(result.tags.get("rule") == "incomplete" and "member-2" in result.message for result in outcome.results)


def test_pods_call_the_first_address_of_the_first_service_range(tmp_path):
    ranges = "10.128.0.9/16,fd00::/112"
    flags = [f"--tls-cert-file={tmp_path}/tls.crt", f"--tls-private-key-file={tmp_path}/tls.key"]
    server = ApiServer(service_cidr=ranges, extra_flags=flags)
    make_leaf("api", issuer=server.ca, usages=[SERVER], hosts=["127.0.0.1", "10.96.0.1", "fd00::1"]).write(tmp_path)
    with server:
        service = harness.made("v1", "Service", "kubernetes", "default")
        address = wait_until(lambda: server.get(service), "the Service")["spec"]["clusterIP"]
        # It connects on loopback, and verifies the certificate as a pod would.
        refused = server.kubectl("version", f"--tls-server-name={address}", check=False)
        server.kubectl("version", "--tls-server-name=10.96.0.1")
    assert f"not {address}" in refused.stderr
    outcome = check(plane({"service-cluster-ip-range": ranges}))
    (error,) = outcome.errors
    assert (outcome.found(), f" {address}," in error) == ({("serving-name", "pki")}, True)


@pytest.mark.parametrize(
    ("api_server", "manager", "severity"),
    [
        ({}, {"controllers": "namespace,garbagecollector"}, "warning"),
        ({}, {"controllers": "*,bootstrapsigner"}, "error"),
        ({"tls-sni-cert-key": "/a.crt,/a.key:api.example,192.0.2.1"}, {}, "warning"),
        ({"tls-sni-cert-key": "/a.crt,/a.key:api.example"}, {}, "error"),
    ],
)
def test_the_service_address_is_a_warning_where_no_pod_may_meet_the_certificate(api_server, manager, severity):
    outcome = check(plane({"service-cluster-ip-range": "10.128.0.0/16"} | api_server, manager))
    found = [(result.severity, result.tags["rule"]) for result in outcome.results if "10.128.0.1" in result.message]
    assert found == [(severity, "serving-name" if severity == "error" else "incomplete")]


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
