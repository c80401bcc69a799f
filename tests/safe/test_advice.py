"""Following a finding's advice with the real tools leaves the user safe."""

import json
import re

import pytest
import yaml

from tests.rigs import pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.sops import decrypt, encrypt, make_age_key
from tests.rigs.tools import run, unavailable

PKI = "/etc/kubernetes/pki"


def render(folder, kind, *inputs, spec=None):
    step = {"apiVersion": "krmkit.dev/v1", "kind": kind, "metadata": {"name": "step"}, "spec": spec or {}}
    (folder / "step.yaml").write_text(json.dumps(step))
    return run("krmkit", "render", *inputs, "-c", "step.yaml", "--strict", cwd=folder, check=False)


def recipients_finding(folder, *, wanted, actual):
    rule = {"encrypted_regex": "^stringData$", "age": ",".join(key.recipient for key in wanted)}
    (folder / ".sops.yaml").write_text(json.dumps({"creation_rules": [rule]}))
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: first}}"
    (folder / "db.yaml").write_text(encrypt(secret, *actual, flags=["--encrypted-regex", "^stringData$"]))
    return render(folder, "CheckSops", "db.yaml").stderr


@pytest.mark.parametrize(
    ("steps", "still_reads"),
    [((0, 1), False), ((0,), True), ((1, 0), True)],
    ids=["advised", "no rotation", "reversed"],
)
def test_only_the_advised_commands_in_their_order_lock_a_removed_recipient_out(tmp_path, age_key, steps, still_reads):
    leaver = make_age_key(tmp_path)
    commands = re.findall("`(sops [^`]+)`", recipients_finding(tmp_path, wanted=[age_key], actual=[age_key, leaver]))
    file, history = tmp_path / "db.yaml", []
    for command in [*(commands[step].split() for step in steps), ["sops", "set"]]:
        history.append(yaml.safe_load(file.read_text())["sops"]["age"])
        value = ['["stringData"]["password"]', '"second"'] if "set" in command else []
        run(*command, "db.yaml", *value, stdin="y\n", cwd=tmp_path, env=age_key.env)

    now = yaml.safe_load(file.read_text())
    with_old_keys = (yaml.safe_dump(now | {"sops": now["sops"] | {"age": old}}, sort_keys=False) for old in history)
    assert any("second" in decrypt(text, leaver, check=False).stdout for text in with_old_keys) == still_reads
    assert render(tmp_path, "CheckSops", "db.yaml").returncode == 0


def test_an_added_recipient_needs_no_rotation(tmp_path, age_key):
    finding = recipients_finding(tmp_path, wanted=[age_key, make_age_key(tmp_path)], actual=[age_key])
    assert re.findall("`(sops [^`]+)`", finding) == ["sops updatekeys"]


class ServingCA:
    """kubeadm's CA, and a serving CA that it has signed for these usages, if any are given."""

    def __init__(self, usages):
        self.ca, self.root = pki.make_ca("kubernetes"), pki.make_ca("serving")
        cross = [] if usages is None else [pki.make_ca("serving", issuer=self.ca, key=self.root.key, usages=usages)]
        hosts = ["10.96.0.1", "127.0.0.1"]
        self.server = pki.make_leaf("server", issuer=self.root, usages=[pki.SERVER], hosts=hosts).with_chain(*cross)

    def check(self, folder, ca_file=None):
        files = {
            "serving.crt": pki.bundle(self.server, *self.server.chain),
            "serving.key": self.server.key_pem,
            "serving-ca.crt": self.root.cert_pem,
        }
        flags = {"tls-cert-file": f"{PKI}/serving.crt", "tls-private-key-file": f"{PKI}/serving.key"}
        config = {
            "clusterConfiguration": {
                "apiServer": {"extraArgs": flags},
                "controllerManager": {"extraArgs": {"root-ca-file": f"{PKI}/serving-ca.crt"}},
            },
            "files": [{"path": f"{PKI}/{name}", "content": text} for name, text in files.items()],
        }
        plane = {
            "apiVersion": "controlplane.cluster.x-k8s.io/v1beta1",
            "kind": "KubeadmControlPlane",
            "metadata": {"name": "a", "labels": {"cluster.x-k8s.io/cluster-name": "a"}},
            "spec": {"kubeadmConfigSpec": config},
        }
        authorities = {name: pki.make_ca(name).cert_pem for name in ("etcd", "proxy")}
        secrets = [
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"a-{name}"}, "stringData": {"tls.crt": text}}
            for name, text in (authorities | {"ca": self.ca.cert_pem if ca_file is None else ca_file}).items()
            if text
        ]
        (folder / "plane.yaml").write_text(yaml.safe_dump_all([plane, *secrets]))
        exemption = {"rule": "unpublished", "name": f"{PKI}/ca.crt", "reason": "no workload needs it"}
        done = render(folder, "CheckTrust", "plane.yaml", spec={"exemptions": [exemption]})
        return done.returncode, set(re.findall(r"\[rule ([\w-]+)", done.stderr))


@pytest.mark.parametrize(
    ("usages", "expected"),
    [
        ([pki.SERVER], (0, set())),
        (None, (1, {"serving-untrusted"})),
        ([], (1, {"shared-ca", "signer-chains"})),
        ([pki.SERVER, pki.CLIENT], (1, {"shared-ca", "signer-chains"})),
    ],
)
def test_a_serving_ca_passes_only_if_kubeadms_ca_signs_it_for_servers_alone(tmp_path, usages, expected):
    status, rules = ServingCA(usages).check(tmp_path)
    assert (status, rules - {"allows-client"}) == expected


def test_a_serving_ca_appended_to_kubeadms_ca_is_not_in_its_kubeconfigs(tmp_path):
    certs = ServingCA(None)
    assert "serving-untrusted" in certs.check(tmp_path, pki.bundle(certs.ca, certs.root))[1]


def test_a_serving_certificate_is_not_judged_without_kubeadms_ca(tmp_path):
    assert "not-judged" in ServingCA(None).check(tmp_path, ca_file="")[1]


@pytest.mark.parametrize(("usages", "connects"), [([pki.SERVER], True), (None, False)])
def test_real_kubeadms_kubeconfigs_accept_only_the_advised_serving_ca(tmp_path, usages, connects):
    if run("unshare", "-rn", "true", check=False).returncode:
        unavailable("kubeadm runs only in a network namespace of its own")
    certs = ServingCA(usages)
    certs.ca.with_chain(certs.root).write(tmp_path, "ca")
    places = [f"--cert-dir={tmp_path}", f"--kubeconfig-dir={tmp_path}", "--apiserver-advertise-address=192.0.2.1"]
    run("unshare", "-rn", "kubeadm", "init", "phase", "kubeconfig", "all", "--kubernetes-version=v1.34.1", *places)
    cert, key = certs.server.write(tmp_path, "serving")
    flags = [f"--tls-cert-file={cert}", f"--tls-private-key-file={key}"]
    server = ApiServer(extra_flags=flags, client_ca=certs.ca.cert_pem)
    # The rig connects as a pod does, with the serving CA alone.
    server.ca = certs.root
    with server:
        for name in ("admin", "kubelet", "controller-manager", "scheduler"):
            target = [f"--kubeconfig={tmp_path}/{name}.conf", f"--server={server.url}", f"--cache-dir={tmp_path}"]
            done = run("kubectl", *target, "get", "--raw=/api", check=False)
            assert (done.returncode == 0, "unknown authority" in done.stderr) == (connects, not connects)
        client = pki.make_leaf("someone", issuer=certs.root).with_chain(*certs.server.chain)
        assert server.whoami(client_cert=client) is None
