"""What expand-admins does and says when a cluster already runs."""

import re
from pathlib import Path

import pytest
import yaml

from tests.access.harness import binding, dump
from tests.cli.samples import write
from tests.expand_admins.harness import GITHUB, ISSUER, LOCAL, expand, kubeadm_control_plane, resource, step

TEMPLATE, CAPI = "KubeadmControlPlaneTemplate", "cluster.x-k8s.io/v1beta2"


def cluster_class(key="templateRef", **metadata):
    spec = {"controlPlane": {key: {"kind": TEMPLATE, "name": "cp"}}}
    return resource(CAPI, "ClusterClass", "standard", {"namespace": "default"} | metadata, spec=spec)


def cluster(name, **spec):
    spec = spec or {"topology": {"classRef": {"name": "standard"}, "version": "v1.34.3"}}
    return resource(CAPI, "Cluster", name, {"namespace": "default"}, spec=spec)


def settings(*administrators, prefix="sso:"):
    staff = {"issuerURL": ISSUER, "usernamePrefix": prefix, "audiences": ["k8s"], "administrators": [*administrators]}
    job = {"github": {"repository": "example/infra", "branch": "main"}}
    ci = {"issuerURL": GITHUB, "usernamePrefix": "ci:", "audiences": ["k8s"], "administrators": [job]}
    return {"configureAPIServer": True, "providers": [staff, ci]}


def names(objects):
    """The template's name, and the name by which the ClusterClass refers to it."""
    by_kind = {one["kind"]: one for one in objects}
    (reference,) = by_kind["ClusterClass"]["spec"]["controlPlane"].values()
    return by_kind[TEMPLATE]["metadata"]["name"], reference["name"]


@pytest.mark.parametrize("key", ["ref", "templateRef"])
def test_a_template_is_named_by_its_content_and_its_class_follows(key):
    inputs = [kubeadm_control_plane(kind=TEMPLATE), cluster_class(key), cluster("a")]
    first = expand(settings("ana"), *inputs)
    name, reference = names(first.objects)
    assert re.fullmatch("cp-[0-9a-f]{10}", name)
    assert reference == name
    assert expand(settings("ana"), first).text == first.text
    assert names(expand(settings("bo"), first).objects) == (name, name)
    in_place, fresh = (names(expand(settings(prefix="new:"), *given).objects) for given in ([first], inputs))
    assert in_place == fresh != (name, name)
    assert expand({"grants": []}, first).objects == inputs


def test_a_template_keeps_its_name_if_its_class_cannot_follow():
    outcome = expand(settings(), kubeadm_control_plane(kind=TEMPLATE), cluster_class(annotations=LOCAL), cluster("a"))
    assert names(outcome.objects) == ("cp", "cp")
    assert "give it a new name" in outcome.lines("info")[0]


def test_nobody_loses_access_that_another_binding_still_gives():
    editors = {"grants": [{"clusterRole": "edit", "namespaces": ["web"], "subjects": ["ana", "bo", "cy"]}]}
    before = expand(editors, binding("by-hand", "edit", "bo"))
    editors["grants"][0]["subjects"] = []
    (said,) = expand(editors | {"administrators": ["ana"]}, before).lines("info")
    assert "takes access from cy (" in said


def own_planes(name):
    reference = {"kind": "KubeadmControlPlane", "name": name}
    return [cluster(name, controlPlaneRef=reference), kubeadm_control_plane(name=name)]


def plan(backend):
    addons = [{"name": "access", "select": {"group": "rbac.authorization.k8s.io"}}]
    flux = {"source": {"name": "fleet", "path": "out/{cluster}"}, "flux": {"version": "2.7"}}
    return [
        resource(
            "krmkit.dev/v1",
            "PlanAddons",
            "plan",
            spec={"backend": backend, "addons": addons} | (flux if backend == "flux" else {}),
        )
    ]


@pytest.mark.parametrize("backend", ["", "flux", "crs"])
@pytest.mark.parametrize("has_class", [False, True])
def test_a_fleet_hears_of_a_roll_or_a_loss_only_when_there_is_one(krmkit, has_class, backend):
    shared = [kubeadm_control_plane(kind=TEMPLATE), cluster_class(), cluster("a"), cluster("b")]
    write({"fleet/all.yaml": dump(*(shared if has_class else own_planes("a") + own_planes("b")))})

    def render(spec):
        write({"fleet/krmkit.yaml": dump(step(spec), *(plan(backend) if backend else ()))})
        done = krmkit("render", "fleet", "--each-cluster", "-o", "out", "--jobs", "1")
        assert done.status == 0, done.err
        return done.err.count("rolls the control plane"), re.findall("takes access from (.*)", done.err), done.err

    assert render({"administrators": ["root"]})[:2] == (0, [])
    assert render(settings("ana", "bo"))[:2] == (2, ["root"] * 2)
    assert render(settings("ana", "bo")) == (0, [], "")
    assert render(settings("ana"))[:2] == (0, ["sso:bo"] * 2)
    assert render(settings("ana", prefix="new:"))[:2] == (2, ["sso:ana"] * 2)
    if has_class:
        objects = [one for file in Path("out").rglob("*.yaml") for one in yaml.safe_load_all(file.read_text())]
        name, reference = names(one for one in objects if one)
        assert reference == name != "cp"
    assert render({"administrators": ["new:ana"]})[0] == 2
