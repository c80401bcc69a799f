"""One awkward command line, reference and selector go to every function that reads such a thing."""

import json

import pytest
import yaml

from tests.expand_admins.harness import ISSUER, authentication, expand, only, resource
from tests.inject_cidrs.harness import POD4, V4, capi, dump, flannel, inject
from tests.plan_addons.placement.harness import Driver, of_kind, secret
from tests.rigs.pki import make_ca
from tests.trust.harness import authority, certificate, check, issuer, split

SCRIPT = f"""\
set -e  # --client-ca-file=/commented/out --oidc-username-prefix=commented:
exec /usr/local/bin/PROGRAM \\
  --client_ca_file "$(PKI)/tls.crt" \\
  "--oidc-issuer-url={ISSUER}" --oidc_username_prefix='$(TEAM):' \\
  --cluster_cidr=\\
10.244.0.0/16 --cloud-provider acme --secret_name \\
  '$(TEAM)-login'
"""


def started_by_a_shell(program):
    env = [{"name": "PKI", "value": "/pki"}, {"name": "TEAM", "value": "staff"}]
    return {"name": "main", "command": ["/bin/sh", "-ec"], "args": [SCRIPT.replace("PROGRAM", program)], "env": env}


def pod(name, container, volume):
    container = {
        "name": name,
        "image": "example.com/tools:1",
        "volumeMounts": [{"name": "v", "mountPath": "/pki"}],
    } | container
    return resource(
        "v1", "Pod", name, {"namespace": "cp"}, spec={"containers": [container], "volumes": [{"name": "v", **volume}]}
    )


def test_a_command_line():
    root = {"secret": {"secretName": "root"}}
    api_server = pod("api", started_by_a_shell("kube-apiserver"), root)
    manager = pod("manager", {"command": ["kube-controller-manager", "--root-ca-file=/pki/tls.crt"]}, root)
    plane = [api_server, manager, issuer("self", {"selfSigned": {}}), *authority("root"), certificate("al", "root")]

    admins = expand({"providers": [{"issuerURL": ISSUER, "administrators": ["al"]}]}, api_server)
    assert (admins.subjects, admins.warnings) == (["staff:al"], [])
    assert check(plane).found() == {("shared-ca", "root")}
    signers = [{"name": "people", "certificates": ["al"], "bundles": ["client-ca"]}]
    assert "--client-ca-file is inside a script" in only(split(plane, signers=signers).errors)

    proxy = pod("proxy", started_by_a_shell("kube-proxy") | {"image": "registry.k8s.io/kube-proxy:v1"}, root)
    script = inject([proxy], V4.spec).objects[0]["spec"]["containers"][0]["args"][0]
    assert script == SCRIPT.replace("PROGRAM", "kube-proxy").replace("10.244.0.0/16", POD4)

    driver = Driver()
    driver.container |= started_by_a_shell("acme-cloud-controller-manager")
    driver.rules.append({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]})
    assert any("Secret staff-login" in error for error in driver.place().errors)


def renamed(kind, **fields):
    """As kustomize hands it over: with a prefix that references do not have yet, and still without a namespace."""
    previous = {"Names": "conf", "Namespaces": "default", "Kinds": kind}
    annotations = {f"internal.config.kubernetes.io/previous{key}": value for key, value in previous.items()}
    return resource("v1", kind, "prod-conf", {"annotations": annotations}, **fields)


def test_a_reference():
    def files(prefix, network):
        config = authentication((ISSUER, {"username": {"claim": "sub", "prefix": prefix}}))
        return {
            "auth": yaml.safe_dump(config),
            "ca.crt": make_ca(prefix).cert_pem,
            "net-conf.json": json.dumps({"Network": network}),
        }

    meant = renamed("ConfigMap", data=files("meant:", "10.244.0.0/16"))
    decoy = resource("v1", "ConfigMap", "conf", {"namespace": "elsewhere"}, data=files("decoy:", "10.1.0.0/16"))
    volume = {"projected": {"sources": [{"downwardAPI": {}}, {"configMap": {"name": "conf"}}]}}
    flags = ["--authentication-config=/pki/auth", "--client-ca-file=/pki/ca.crt"]
    api_server = pod("api", {"command": ["kube-apiserver", *flags]}, volume)
    manager = pod("manager", {"command": ["kube-controller-manager", "--root-ca-file=/pki/ca.crt"]}, volume)

    provider = {"issuerURL": ISSUER, "usernamePrefix": "decoy:", "administrators": ["al"]}
    assert "with the username prefix 'meant:'" in only(
        expand({"providers": [provider]}, api_server, meant, decoy).warnings
    )
    assert check([api_server, manager, meant, decoy]).found() == {("shared-ca", "conf")}
    assert "is not in the list" in check([api_server, manager, decoy]).errors[-1]

    _, changed, untouched = inject(
        [pod("cni", {"image": "ghcr.io/flannel-io/flannel:v1"}, volume), meant, decoy], V4.spec
    ).objects
    assert (json.loads(changed["data"]["net-conf.json"])["Network"], untouched) == (POD4, decoy)

    driver = Driver()
    driver.objects.remove(driver.secret)
    driver.container |= {"env": [], "volumeMounts": [{"name": "v", "mountPath": "/pki"}]}
    driver.pod["volumes"] = [{"name": "v", "projected": {"sources": [{"secret": {"name": "conf"}}]}}]
    others = [renamed("Secret", stringData={"meant": "1"}), secret("conf", "elsewhere", keys=["decoy"])]
    placed = driver.place(others=others, credentials=["conf"])
    assert placed.errors == []
    assert [list(moved["stringData"]) for moved in of_kind(placed.management, "Secret")] == [["meant"]]


SELECTOR = {
    "matchLabels": {"app": "acme", "blank": ""},
    "matchExpressions": [
        {"key": "tier", "operator": "NotIn", "values": ["test"]},
        {"key": "example.com/canary", "operator": "DoesNotExist"},
    ],
}


@pytest.mark.parametrize(
    ("labels", "matches"),
    [
        ({"blank": ""}, True),
        ({"blank": "", "tier": "prod"}, True),
        ({}, False),
        ({"blank": "", "tier": "test"}, False),
        ({"blank": "", "example.com/canary": ""}, False),
    ],
)
def test_a_label_selector(labels, matches):
    labels = {"app": "acme", **labels}
    grant = {"clusterRole": "view", "namespaceSelector": SELECTOR, "subjects": ["al"]}
    assert bool(expand({"grants": [grant]}, resource("v1", "Namespace", "n", {"labels": labels})).access) == matches

    # The set is left alone if it selects only the other cluster.
    payload = resource("v1", "ConfigMap", "cni", data={"cni": dump(*flannel())})
    spec = {"clusterSelector": SELECTOR, "resources": [{"kind": "ConfigMap", "name": "cni"}]}
    resource_set = resource("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "set", spec=spec)
    outcome = inject([payload, resource_set, capi("c1"), capi("c2", meta={"labels": labels})], cluster="c1")
    assert (outcome.objects[0] == payload) == matches

    driver = Driver()
    driver.controller["spec"]["template"]["metadata"]["labels"] = labels
    budget = resource(
        "policy/v1", "PodDisruptionBudget", "b", {"namespace": "kube-system"}, spec={"selector": SELECTOR}
    )
    driver.objects.append(budget)
    assert bool(of_kind(driver.place().management, "PodDisruptionBudget")) == matches
