"""The rigs refuse what they should, so a test that relies on one can fail."""

import pytest

from tests.rigs import pki, sops
from tests.rigs.apiserver import ApiError
from tests.rigs.go import Oracle, Refused
from tests.rigs.tools import require


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def test_an_unknown_field_is_refused(apiserver):
    good = manifest("v1", "ConfigMap", "fields", "rig-fields", data={"a": "b"})
    bad = good | {"dataa": {}}
    apiserver.validate([good])
    assert apiserver.get(good) is None
    with pytest.raises(ApiError, match="dataa"):
        apiserver.apply(bad)
    assert "dataa" not in apiserver.apply(bad, strict=False)
    apiserver.validate([good])
    with pytest.raises(ApiError, match="dataa"):
        apiserver.validate([bad])


def test_an_invalid_value_is_refused_even_where_the_name_is_taken(apiserver):
    good = manifest("v1", "ConfigMap", "rig-taken")
    apiserver.apply(good)
    with pytest.raises(ApiError, match="not a key"):
        apiserver.validate([good | {"data": {"not a key": ""}}])


def test_custom_resources_are_held_to_their_schema(crd_apiserver):
    issuer = manifest("cert-manager.io/v1", "Issuer", "rig", spec={"selfSigned": {}})
    crd_apiserver.validate([issuer])
    with pytest.raises(ApiError, match=r"(?s)selfSinged.*no such kind"):
        crd_apiserver.validate([issuer | {"spec": {"selfSinged": {}}}, issuer | {"kind": "Isuer"}])


def test_a_user_has_only_the_access_that_is_bound(apiserver):
    assert apiserver.request("GET", "/api/v1/secrets", token=apiserver.tokens["nobody"]).status == 403
    assert apiserver.whoami(token="unknown") is None
    apiserver.start_controllers()
    apiserver.kubectl("create", "rolebinding", "rig-view", "--clusterrole=view", "--user=rig-alice")
    apiserver.sync_rbac()
    assert apiserver.can("rig-alice", [], "get", "deployments.apps", namespace="default")
    assert not apiserver.can("rig-alice", [], "get", "deployments.apps", namespace="kube-system")
    assert not apiserver.can("rig-bob", [], "get", "deployments.apps", namespace="default")


def test_only_the_current_client_ca_logs_in(apiserver):
    old, new = pki.make_ca("old"), pki.make_ca("new")
    alice = pki.make_leaf("alice", issuer=old, groups=["devs"])
    apiserver.set_client_ca(pki.bundle(old))
    assert apiserver.whoami(client_cert=alice)["groups"] == ["devs", "system:authenticated"]
    apiserver.set_client_ca(pki.bundle(new))
    assert apiserver.whoami(client_cert=alice) is None


def test_sops_decrypts_only_with_the_right_key(age_key, tmp_path):
    encrypted = sops.encrypt("password: hunter2\n", age_key)
    assert "hunter2" not in encrypted
    assert sops.decrypt(encrypted, age_key).stdout == "password: hunter2\n"
    assert sops.decrypt(encrypted, sops.make_age_key(tmp_path), check=False).returncode != 0


def test_an_oracle_answers_or_refuses():
    with Oracle("flux-oracle") as oracle:
        assert oracle.ask(text="${A}-${B:=b}", variables={"A": "a"}, strict=True) == "a-b"
        with pytest.raises(Refused, match="not set"):
            oracle.ask(text="${A}", strict=True)


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_tool_skips_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="no-such-tool") as caught:
        require("no-such-tool")
    assert caught.type is outcome


def test_a_missing_kpt_skips_in_ci_too(monkeypatch, tmp_path):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="kpt is not on PATH") as caught:
        require("kpt")
    assert caught.type is pytest.skip.Exception
