"""Each place that defines a provider has its own prefix rules. test_login.py checks them against a server."""

import json

import pytest
import yaml

from tests.expand_admins.harness import (
    GITHUB,
    ISSUER,
    api_server_pod,
    authentication,
    expand,
    only,
    resource,
    runtime,
)

FLAGS = {
    "issuerURL": "oidc-issuer-url",
    "usernameClaim": "oidc-username-claim",
    "usernamePrefix": "oidc-username-prefix",
    "groupsClaim": "oidc-groups-claim",
    "groupsPrefix": "oidc-groups-prefix",
}


def as_flags(oidc):
    return {FLAGS[field]: value for field, value in oidc.items()}


def pod(oidc):
    return api_server_pod(*(f"--{flag}={value}" for flag, value in as_flags(oidc).items()))


def shoot(oidc, name="s", **server):
    spec = {"kubernetes": {"kubeAPIServer": {"oidcConfig": oidc, **server}}}
    return resource("core.gardener.cloud/v1beta1", "Shoot", name, spec=spec)


def kubeadm(oidc):
    args = [{"name": flag, "value": value} for flag, value in as_flags(oidc).items()]
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "apiServer": {"extraArgs": args}}


def control_plane(oidc):
    spec = {"kubeadmConfigSpec": {"clusterConfiguration": {"apiServer": {"extraArgs": as_flags(oidc)}}}}
    return resource("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", "cp", spec=spec)


def open_id_connect(oidc, name="kyma-oidc-0"):
    return resource("authentication.gardener.cloud/v1alpha1", "OpenIDConnect", name, spec=oidc)


def derive(*inputs, entries=("al@x.io", {"group": "devs"}), **declared):
    return expand({"providers": [{"issuerURL": ISSUER, **declared, "administrators": list(entries)}]}, *inputs)


FLAG_CASES = [
    ({}, f"{ISSUER}#al@x.io", "devs"),
    ({"usernameClaim": "preferred_username"}, f"{ISSUER}#al@x.io", "devs"),
    ({"usernamePrefix": ""}, f"{ISSUER}#al@x.io", "devs"),
    ({"usernameClaim": "email"}, "al@x.io", "devs"),
    ({"usernameClaim": "email", "usernamePrefix": "oidc", "groupsPrefix": "g"}, "oidcal@x.io", "gdevs"),
    ({"usernamePrefix": "-", "groupsPrefix": "-"}, "al@x.io", "-devs"),
]


@pytest.mark.parametrize("holder", [pod, shoot, kubeadm, control_plane])
@pytest.mark.parametrize(("settings", "user", "group"), FLAG_CASES)
def test_flag_rules(holder, settings, user, group):
    assert derive(holder({"issuerURL": ISSUER, "groupsClaim": "groups", **settings})).subjects == [group, user]


@pytest.mark.parametrize(("prefix", "user"), [("-", "-al@x.io"), ("", "al@x.io"), ("s:", "s:al@x.io")])
def test_kyma_takes_a_runtimes_prefix_literally(prefix, user):
    oidc = {"issuerURL": ISSUER, "clientID": "k8s", "usernameClaim": "sub", "groupsClaim": "groups"}
    assert derive(runtime("r", [], oidcConfig=oidc | {"usernamePrefix": prefix})).subjects == ["devs", user]
    assert "no default" in only(derive(runtime("r", [], oidcConfig=oidc)).errors)


def test_an_oidc_config_that_kyma_ignores_gets_a_warning():
    oidc = {"issuerURL": ISSUER, "usernamePrefix": "s:"}
    assert "no clientID" in only(expand(None, runtime("r", ["s:al"], oidcConfig=oidc)).warnings)
    assert expand(None, runtime("r", ["s:al"], oidcConfig=oidc | {"clientID": "k8s"})).warnings == []


def test_a_github_entry_without_ids_is_told_of_them():
    job, provider = {"repository": "o/r", "branch": "main"}, {"issuerURL": GITHUB, "usernamePrefix": "gh:"}

    def said(*entries, **fields):
        return expand({"providers": [provider | fields | {"administrators": list(entries)}]}).lines("info")

    assert "(o/r, o/other)" in only(said({"github": job}, "repo:o/other:environment:e"))
    assert said({"github": job | {"ownerID": 1, "repositoryID": 2}}) == []
    assert said({"github": job}, issuerURL="https://git.example.com/_services/token") == []


@pytest.mark.parametrize(("settings", "user", "group"), FLAG_CASES)
def test_a_declared_provider_follows_the_flag_rules(settings, user, group):
    assert derive(**settings).subjects == [group, user]


@pytest.mark.parametrize("holder", [open_id_connect, lambda oidc: runtime("r", [], additionalOidcConfig=[oidc])])
@pytest.mark.parametrize(
    ("settings", "user", "group"),
    [
        ({"usernameClaim": "email"}, "kyma-oidc-0/al@x.io", "kyma-oidc-0/devs"),
        ({"usernamePrefix": ""}, "kyma-oidc-0/al@x.io", "kyma-oidc-0/devs"),
        ({"usernamePrefix": "-", "groupsPrefix": "-"}, "al@x.io", "devs"),
        ({"usernamePrefix": "u:", "groupsPrefix": "g:"}, "u:al@x.io", "g:devs"),
    ],
)
def test_gardener_rules(holder, settings, user, group):
    assert derive(holder({"issuerURL": ISSUER, "groupsClaim": "groups", **settings})).subjects == [group, user]


@pytest.mark.parametrize(
    "holder",
    [
        lambda config: config,
        lambda config: resource("v1", "ConfigMap", "auth", data={"a": "# Logins.\n---\n" + yaml.safe_dump(config)}),
        lambda config: resource("v1", "ConfigMap", "auth", data={"auth.json": json.dumps(config)}),
        lambda config: resource(
            "controlplane.cluster.x-k8s.io/v1beta2",
            "KubeadmControlPlane",
            "cp",
            spec={"kubeadmConfigSpec": {"files": [{"path": "/a"}, {"content": yaml.safe_dump(config)}]}},
        ),
    ],
)
@pytest.mark.parametrize("prefix", ["", "-", "s:"])
def test_structured_rules_take_a_prefix_literally(holder, prefix):
    mappings = {"username": {"claim": "sub", "prefix": prefix}, "groups": {"claim": "groups", "prefix": prefix}}
    assert derive(holder(authentication((ISSUER, mappings)))).subjects == [f"{prefix}devs", f"{prefix}al@x.io"]


@pytest.mark.parametrize(
    ("holder", "cause"),
    [
        (authentication((ISSUER, {"username": {"claim": "sub"}})), "no default"),
        (authentication((ISSUER, {"username": {"expression": "'x:' + claims.sub"}})), "CEL"),
        (pod({"issuerURL": ISSUER, "usernamePrefix": "$(PREFIX)"}), "environment"),
    ],
)
def test_a_prefix_that_cannot_be_read_must_be_stated(holder, cause):
    assert cause in only(derive(holder, entries=["al"]).errors)
    assert derive(holder, entries=["al"], usernamePrefix="x:").subjects == ["x:al"]
    assert expand({"administrators": ["anything"]}, holder).warnings == []


def test_a_provider_is_found_by_its_name_alone():
    found = open_id_connect({"issuerURL": ISSUER}, "corp")
    assert expand({"providers": [{"name": "corp", "administrators": ["al"]}]}, found).subjects == ["corp/al"]
    assert expand({"administrators": [{"user": "al", "provider": "corp"}]}, found).subjects == ["corp/al"]
    assert "(known: corp)" in only(expand({"providers": [{"name": "crop", "administrators": ["al"]}]}, found).errors)


def test_a_workflow_takes_the_prefix_of_the_runtimes_github_provider():
    found = runtime("r", [], additionalOidcConfig=[{"issuerURL": ISSUER}, {"issuerURL": GITHUB}])
    outcome = expand({"administrators": [{"github": {"repository": "o/r", "branch": "main"}}]}, found)
    assert outcome.subjects == ["kyma-oidc-1/repo:o/r:ref:refs/heads/main"]


def test_a_workflow_entry_needs_a_provider_that_reads_sub():
    outcome = derive(entries=[{"github": {"repository": "o/r", "tag": "v1"}}], usernameClaim="repository")
    assert "by the claim repository" in only(outcome.errors)


@pytest.mark.parametrize(
    "declared", [{"usernamePrefix": "b:"}, {"usernameClaim": "email"}, {"issuerURL": ISSUER + "/"}]
)
def test_a_declaration_may_not_contradict_the_input(declared):
    outcome = derive(shoot({"issuerURL": ISSUER, "usernamePrefix": "a:"}), **declared)
    assert f"spec.providers[0].{only(list(declared))}: Shoot/s spec.kubernetes" in only(outcome.errors)


def test_stated_rules_declare_a_provider_whatever_the_input_has():
    outcome = derive(shoot({"issuerURL": ISSUER}), entries=["al"], name="corp", rules="gardener")
    assert outcome.subjects == ["corp/al"]


def test_an_issuer_with_two_prefixes_must_be_told_apart():
    found = runtime("r", [], oidcConfig={"issuerURL": ISSUER}, additionalOidcConfig=[{"issuerURL": ISSUER}])
    assert "several providers fit" in only(derive(found, entries=["al"]).errors)
    assert derive(found, entries=["al"], name="kyma-oidc-0").subjects == ["kyma-oidc-0/al"]
    assert derive(found, entries=["al"], usernamePrefix=f"{ISSUER}#").subjects == [f"{ISSUER}#al"]


def test_choosing_a_shoot_chooses_its_authentication_config():
    inputs = []
    for name in "ab":
        config = authentication((ISSUER, {"username": {"claim": "sub", "prefix": f"{name}:"}}))
        inputs.append(resource("v1", "ConfigMap", f"auth-{name}", data={"config.yaml": yaml.safe_dump(config)}))
        inputs.append(shoot(None, name, structuredAuthentication={"configMapName": f"auth-{name}"}))
    spec = {"providers": [{"issuerURL": ISSUER, "administrators": ["al"]}]}
    assert "several providers fit" in only(expand(spec, *inputs).errors)
    assert expand(spec | {"cluster": "b"}, *inputs).subjects == ["b:al"]


def test_choosing_a_cluster_sets_aside_what_is_labelled_for_another():
    planes = [control_plane({"issuerURL": ISSUER, "usernamePrefix": f"{name}:"}) for name in "ab"]
    for name, plane in zip("ab", planes, strict=True):
        plane["metadata"] = {"name": name, "labels": {"cluster.x-k8s.io/cluster-name": name}}
    spec = {"cluster": "b", "providers": [{"issuerURL": ISSUER, "administrators": ["al"]}]}
    assert expand(spec, *planes).subjects == ["b:al"]


def test_a_group_needs_a_provider_that_reads_groups():
    assert "no groups claim" in only(derive(shoot({"issuerURL": ISSUER})).errors)


def test_a_proxys_flags_and_a_quoted_config_define_no_provider():
    proxy = api_server_pod(f"--oidc-issuer-url={ISSUER}", program="oauth2-proxy")
    script = resource("v1", "ConfigMap", "s", data={"s": "cat <<E\nkind: AuthenticationConfiguration\njwt: [\nE\n"})
    outcome = expand({"administrators": ["al"]}, proxy, script)
    assert (outcome.subjects, outcome.warnings) == (["al"], [])


def test_the_last_of_a_repeated_flag_counts():
    found = api_server_pod("--oidc-issuer-url", ISSUER, "--oidc-username-prefix=a:", "--oidc-username-prefix", "b:")
    assert derive(found, entries=["c"]).subjects == ["b:c"]


def test_a_bare_issuer_that_matches_no_defined_provider_is_questioned():
    outcome = derive(shoot({"issuerURL": "https://logon.example.com", "usernamePrefix": "s:"}), entries=["al"])
    assert "known: https://logon.example.com" in only(outcome.warnings)


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        ([{"usernamePrefix": "-"}], "username prefix of https://0.example.com is empty"),
        ([{"groupsClaim": "groups"}], "groups prefix of https://0.example.com is empty"),
        ([{"usernamePrefix": '"oidc:"'}], "the quotes or spaces are part of every name"),
        ([{"groupsClaim": "groups", "groupsPrefix": "-"}], "literal dash"),
        ([{"usernamePrefix": "sys"}], "Kubernetes' own system: names"),
        ([{"usernamePrefix": "ci:"}, {"usernamePrefix": "ci:"}], "overlap"),
        ([{"usernamePrefix": "ci:gh:"}, {"usernamePrefix": "d:"}, {"usernamePrefix": "ci:"}], "overlap"),
    ],
)
def test_a_prefix_that_lets_names_be_confused_gets_a_warning(settings, doubt):
    pods = [pod({"issuerURL": f"https://{number}.example.com", **each}) for number, each in enumerate(settings)]
    assert doubt in only(expand({"grants": []}, *pods).warnings)


def test_an_empty_groups_prefix_is_held_only_against_the_provider_whose_groups_are_used():
    providers = [{"issuerURL": GITHUB}, {"issuerURL": ISSUER, "administrators": [{"group": "devs"}]}]
    assert f"groups prefix of {ISSUER} is empty" in only(expand({"providers": providers}).warnings)
