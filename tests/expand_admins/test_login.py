"""A token from a real issuer logs in to a real API server as exactly the subject that was rendered."""

import json

import pytest

from tests.expand_admins.harness import (
    api_server_pod,
    authentication,
    authentication_file,
    expand,
    kubeadm_control_plane,
    only,
)
from tests.expand_admins.issuer import Issuer
from tests.rigs.apiserver import ApiServer
from tests.rigs.processes import wait_until

JOB = "repo:myOrg/myRepo:ref:refs/heads/main"


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as running:
        yield running


def assert_logs_in(server, issuer, path, setup, claim, value, entry):
    """The server and expand-admins are given the same set-up, and must arrive at the same names."""
    spec = {"providers": [{"issuerURL": issuer.url + path, "administrators": [entry, {"group": "devs"}]}]}
    outcome = expand(spec, setup)
    group, user = outcome.subjects

    def token(name, *groups):
        return issuer.token(path, **{"sub": "unused", claim: name, "groups": groups})

    def is_admin(bearer):
        status = server.request("GET", "/api/v1/secrets", token=bearer).status
        assert status in (200, 403)
        return status == 200

    # The server fetches the issuer's keys in the background.
    identity = wait_until(lambda: server.whoami(token=token(value, "devs")), "the issuer to be trusted")
    assert (identity["username"], identity["groups"]) == (user, [group, "system:authenticated"])
    server.apply(only(outcome.bindings))
    server.sync_rbac()
    assert is_admin(token(value))
    assert is_admin(token("other@example.com", "devs"))
    assert not is_admin(token(value.upper(), "Devs"))


@pytest.mark.parametrize(
    ("claim", "prefixes"),
    [
        ("preferred_username", ["--oidc-groups-prefix=-"]),
        ("email", []),
        ("sub", ["--oidc-username-prefix=-", "--oidc-groups-prefix=oidc:"]),
    ],
    ids=["issuer-by-default", "none-for-email", "dash-for-none"],
)
def test_under_the_flag_rules(issuer, claim, prefixes):
    flags = [
        f"--oidc-issuer-url={issuer.url}/flags",
        f"--oidc-ca-file={issuer.ca_file}",
        "--oidc-client-id=k8s",
        f"--oidc-username-claim={claim}",
        "--oidc-groups-claim=groups",
        *prefixes,
    ]
    with ApiServer(extra_flags=flags) as server:
        assert_logs_in(server, issuer, "/flags", api_server_pod(*flags), claim, "al@example.com", "al@example.com")


def test_under_structured_configuration(issuer, tmp_path):
    cases = {
        "/empty": ("preferred_username", "", "al", "al"),
        "/dash": ("sub", "-", "al", "al"),
        "/email": ("email", "staff", "al@example.com", "al@example.com"),
        "/actions": ("sub", "ci:", JOB, {"github": {"repository": "myOrg/myRepo", "branch": "main"}}),
    }
    config = authentication(
        *(
            (
                issuer.url + path,
                {"username": {"claim": claim, "prefix": prefix}, "groups": {"claim": "groups", "prefix": prefix}},
            )
            for path, (claim, prefix, _, _) in cases.items()
        )
    )
    for jwt in config["jwt"]:
        jwt["issuer"]["certificateAuthority"] = issuer.ca.cert_pem
    (tmp_path / "authentication.json").write_text(json.dumps(config))
    with ApiServer(extra_flags=[f"--authentication-config={tmp_path / 'authentication.json'}"]) as server:
        for path, (claim, _, value, entry) in cases.items():
            assert_logs_in(server, issuer, path, config, claim, value, entry)


@pytest.mark.parametrize("version", ["v1.33.4", "v1.34.3"], ids=["v1beta1", "v1"])
def test_a_server_started_from_what_was_rendered_lets_in_only_its_administrators(issuer, tmp_path, version):
    common = {"audiences": ["k8s", "other"], "certificateAuthority": issuer.ca.cert_pem}
    people = {"groupsClaim": "groups", "groupsPrefix": "staff:", "requiredClaims": {"mfa": "yes"}}
    providers = {
        "/staff": people | {"usernamePrefix": "staff:", "administrators": ["al", {"group": "ops"}]},
        "/github": {"administrators": [{"github": {"repository": "myOrg/myRepo", "branch": "main"}}]},
        "/gitlab": {"usernamePrefix": "gl:", "administrators": [{"gitlab": {"project": "g/sub/p", "tag": "v1"}}]},
        "/bare": {"usernamePrefix": "-", "groupsClaim": "groups", "administrators": ["bo"]},
        "/cluster": {"usernamePrefix": "sa:", "administrators": ["system:serviceaccount:ci:deploy"]},
    }
    declared = [common | fields | {"issuerURL": issuer.url + path} for path, fields in providers.items()]
    outcome = expand({"configureAPIServer": True, "providers": declared}, kubeadm_control_plane(version=version))
    (tmp_path / "config.yaml").write_text(authentication_file(outcome.objects))

    job = {"sub": JOB, "repository_owner": "myOrg"}
    pipeline = {"sub": "project_path:g/sub/p:ref_type:tag:ref:v1", "project_path": "g/sub/p"}
    administrators = [
        ("/staff", {"sub": "al", "mfa": "yes"}),
        ("/staff", {"sub": "cy", "mfa": "yes", "groups": ["ops"]}),
        ("/github", job),
        ("/gitlab", pipeline),
        ("/bare", {"sub": "bo"}),
        ("/cluster", {"sub": "system:serviceaccount:ci:deploy"}),
    ]
    refused = [
        *((path, claims | {"aud": "elsewhere"}) for path, claims in administrators),
        ("/staff", {"sub": "al", "mfa": "no"}),
        ("/staff", {"sub": "system:admin", "mfa": "yes"}),
        ("/staff", {"sub": "al", "mfa": "yes", "groups": ["system:masters"]}),
        ("/bare", {"sub": "system:kube-controller-manager"}),
        ("/bare", {"sub": "bo", "groups": ["ops", "system:masters"]}),
        ("/github", {"sub": "repo:stranger/myRepo:ref:refs/heads/main", "repository_owner": "stranger"}),
        ("/github", {"sub": JOB}),
        ("/gitlab", {"sub": "project_path:gg/p:ref_type:tag:ref:v1", "project_path": "gg/p"}),
    ]
    with ApiServer(extra_flags=[f"--authentication-config={tmp_path / 'config.yaml'}"]) as server:

        def status(path, claims):
            return server.request("GET", "/api/v1/secrets", token=issuer.token(path, **claims)).status

        server.apply(only(outcome.bindings))
        server.sync_rbac()
        assert len(outcome.subjects) == len(administrators)
        wait_until(lambda: all(status(*login) == 200 for login in administrators), "every administrator to get in")
        assert [login for login in refused if status(*login) != 401] == []
        assert status("/github", job | {"sub": "repo:myOrg/other:pull_request"}) == 403
