"""What configureAPIServer writes and refuses. test_login.py and test_kubeadm.py try the result."""

import base64
import json

import pytest
import yaml

from tests.expand_admins.harness import (
    GITHUB,
    ISSUER,
    LOCAL,
    api_server_deployment,
    api_server_pod,
    authentication,
    authentication_file,
    expand,
    kubeadm_control_plane,
    only,
    resource,
    step,
)
from tests.rigs.apiserver import load_objects
from tests.rigs.sops import encrypt
from tests.rigs.tools import run

STAFF = {"issuerURL": ISSUER, "audiences": ["k8s"], "usernamePrefix": "staff:", "administrators": ["al"]}
JOB = {"github": {"repository": "example/infra", "branch": "main"}}
CI = {"issuerURL": GITHUB, "audiences": ["k8s"], "usernamePrefix": "gh:", "administrators": [JOB]}
OTHER = "https://other.example.com"
FOREIGN = yaml.safe_dump(authentication((OTHER, {"username": {"claim": "sub", "prefix": "o:"}})))
TEMPLATE = "KubeadmControlPlaneTemplate"
SCRIPT = "# starts kube-apiserver --soon\nset -e\nexec /bin/kube-apiserver \\\n  --v=2\n"
PLANES = {
    "v1beta1": kubeadm_control_plane("v1beta1"),
    "v1beta2": kubeadm_control_plane("v1beta2"),
    "v1beta1 template": kubeadm_control_plane("v1beta1", kind=TEMPLATE),
    "v1beta2 template": kubeadm_control_plane("v1beta2", kind=TEMPLATE),
    "deployment": api_server_deployment(),
    "script": api_server_deployment(command=["sh", "-c"], args=[SCRIPT]),
}
every_plane = pytest.mark.parametrize("plane", PLANES.values(), ids=PLANES)


def cluster(version="v1.34.3", name="c1", **spec):
    spec = spec or {"topology": {"classRef": {"name": "standard"}, "version": version}}
    return resource("cluster.x-k8s.io/v1beta2", "Cluster", name, {"namespace": "default"}, spec=spec)


def configure(providers, *inputs, name="admins", **spec):
    return expand({"configureAPIServer": True, "providers": providers, **spec}, *inputs, name=name)


def config_of(outcome):
    assert outcome.errors == []
    return yaml.safe_load(authentication_file(outcome.objects))


def issuers(outcome):
    return [entry["issuer"]["url"] for entry in config_of(outcome).get("jwt", ())]


def with_file(text):
    mount, volume = {"name": "auth", "mountPath": "/auth"}, {"name": "auth", "configMap": {"name": "auth"}}
    return [
        api_server_deployment("--authentication-config=/auth/a.yaml", volumes=[volume], volumeMounts=[mount]),
        resource("v1", "ConfigMap", "auth", {"namespace": "default"}, data={"a.yaml": text}),
    ]


def with_kubeadm_file(**file):
    server = {
        "extraArgs": {"authentication-config": "/in/a.yaml"},
        "extraVolumes": [{"name": "auth", "hostPath": "/host", "mountPath": "/in"}],
    }
    files = [{"path": "/host/a.yaml", **file}]
    return [kubeadm_control_plane("v1beta1", clusterConfiguration={"apiServer": server}, files=files)]


@every_plane
def test_providers_come_and_go_and_a_second_run_changes_nothing(plane):
    both = configure([STAFF, CI], plane, cluster())
    assert (issuers(both), both.warnings) == ([ISSUER, GITHUB], [])
    again = configure([STAFF, CI], both)
    assert (again.text, [line for line in again.lines("info") if "trusts" in line]) == (both.text, [])

    one = configure([STAFF | {"usernamePrefix": "new:"}], both)
    assert only(config_of(one)["jwt"])["claimMappings"] == {"username": {"claim": "sub", "prefix": "new:"}}
    assert one.subjects == ["new:al"]
    for none in (configure([], one), expand({"grants": []}, one)):
        assert (none.errors, none.objects) == ([], [plane, cluster()])


@every_plane
def test_a_result_says_what_a_change_does(plane):
    said = only(configure([STAFF], plane, cluster()).lines("info"))
    assert ("rolls the control plane" in said) == plane["kind"].startswith("Kubeadm")
    assert ("give it a new name" in said) == (plane["kind"] == TEMPLATE)


@pytest.mark.parametrize(
    "inputs",
    [
        with_file("# Ours.\n" + FOREIGN),
        with_file(json.dumps(yaml.safe_load(FOREIGN))),
        with_kubeadm_file(content=FOREIGN),
    ],
)
def test_other_authenticators_stay_as_they_are_written(inputs):
    added = configure([STAFF], *inputs)
    assert issuers(added) == [OTHER, ISSUER]
    assert configure([], added).objects == inputs


def test_a_file_in_base64_or_in_a_secret_is_edited_there():
    encoded = base64.b64encode(FOREIGN.encode()).decode()
    text = authentication_file(configure([STAFF], *with_kubeadm_file(content=encoded, encoding="base64")).objects)
    assert [entry["issuer"]["url"] for entry in yaml.safe_load(base64.b64decode(text))["jwt"]] == [OTHER, ISSUER]

    plane = with_kubeadm_file(contentFrom={"secret": {"name": "auth", "key": "a"}})
    assert "no object in the list puts there" in only(configure([STAFF], *plane).errors)
    outcome = configure([STAFF], *plane, resource("v1", "Secret", "auth", data={"a": encoded}))
    assert ISSUER in base64.b64decode(outcome.objects[1]["data"]["a"]).decode()
    assert "roll it yourself" in only(outcome.lines("info"))


def test_an_issuer_that_someone_else_wrote_is_used_but_never_replaced():
    provider = {"issuerURL": OTHER, "administrators": ["al"]}
    problem = only(configure([provider | {"audiences": ["k8s"]}], *with_file(FOREIGN)).errors)
    assert "leave out the provider's audiences" in problem
    outcome = configure([provider], *with_file(FOREIGN))
    assert (outcome.subjects, outcome.results, authentication_file(outcome.objects)) == (["o:al"], [], FOREIGN)


@pytest.mark.parametrize("plane", [PLANES["v1beta2"], PLANES["deployment"]])
def test_two_steps_share_a_file(plane):
    both = configure([CI], configure([STAFF], plane), name="ci")
    assert issuers(both) == [ISSUER, GITHUB]
    assert issuers(configure([], both)) == [GITHUB]
    assert "the step admins wrote this" in only(configure([STAFF], both, name="third").errors)
    stranger = {"administrators": [{"github": {"repository": "stranger/x", "branch": "main"}}]}
    assert "admits no job of stranger" in only(expand(stranger, both, name="third").warnings)


@pytest.mark.parametrize(("version", "api"), [("v1.30.0", "v1beta1"), ("v1.33.9+x", "v1beta1"), ("v1.34.0", "v1")])
def test_the_api_version_is_one_that_the_cluster_serves(version, api):
    for inputs in (
        [kubeadm_control_plane(version=version)],
        [api_server_deployment(version=version)],
        [PLANES["v1beta2 template"], cluster(version)],
    ):
        assert config_of(configure([STAFF], *inputs))["apiVersion"] == f"apiserver.config.k8s.io/{api}"


def test_an_unknown_version_gets_the_format_that_most_read_and_a_warning():
    outcome = configure([STAFF], PLANES["v1beta2 template"])
    assert config_of(outcome)["apiVersion"].endswith("/v1beta1")
    assert "add the Cluster" in only(outcome.warnings)


def test_oidc_flags_are_refused_and_the_provider_shown_gives_the_same_names():
    flags = [f"--oidc-issuer-url={ISSUER}", "--oidc-client-id=k8s", "--oidc-groups-claim=g", "--oidc-groups-prefix=-"]
    plane, entries = api_server_deployment(*flags, "--oidc-required-claim=hd=x.io"), ["al", {"group": "devs"}]
    before = expand({"providers": [{"issuerURL": ISSUER, "administrators": entries}]}, plane)
    problem = only(configure([CI], plane).errors)
    shown = yaml.safe_load(problem[problem.index("{") : problem.rindex("}") + 1])
    after = configure([shown | {"administrators": entries}], api_server_deployment())
    assert after.subjects == before.subjects == ["-devs", f"{ISSUER}#al"]
    written = only(config_of(after)["jwt"])
    assert written["claimMappings"]["username"] == {"claim": "sub", "prefix": f"{ISSUER}#"}
    assert written["claimValidationRules"] == [{"claim": "hd", "requiredValue": "x.io"}]


def test_an_oidc_flag_with_no_issuer_needs_no_provider_in_its_place():
    assert "declare" not in only(configure([CI], api_server_deployment("--oidc-signing-algs=RS256")).errors)


@pytest.mark.parametrize(
    ("provider", "spec", "rule"),
    [
        (CI, {}, 'claims.repository_owner in ["example"]'),
        (CI, {"administrators": ["gh:repo:b@1/r@2:environment:e"]}, 'claims.repository_owner in ["b", "example"]'),
        (CI | {"administrators": []}, {}, "claims.repository_owner in []"),
        (CI | {"owners": ["z", "example"]}, {}, 'claims.repository_owner in ["example", "z"]'),
        (CI | {"allowAnyOwner": True}, {}, None),
        (
            CI | {"issuerURL": "https://gitlab.com", "administrators": [{"gitlab": {"project": "a/b/c", "tag": "t"}}]},
            {},
            """claims.project_path.split('/')[0] in ["a"]""",
        ),
        (STAFF | {"administrators": ["al", JOB]}, {}, None),
    ],
)
def test_an_issuer_of_ci_jobs_admits_only_the_owners_that_the_step_names(provider, spec, rule):
    written = only(config_of(configure([provider], PLANES["v1beta2"], **spec))["jwt"])
    assert [found["expression"] for found in written.get("claimValidationRules", ())] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("provider", "complaint", "fix"),
    [
        (STAFF | {"audiences": []}, "needs the audiences", {"audiences": ["kubernetes"]}),
        (STAFF | {"issuerURL": f"{ISSUER}?a"}, "no user, query or fragment", {"issuerURL": ISSUER}),
        (CI | {"issuerURL": f"{GITHUB}/"}, f"write {GITHUB}", {"issuerURL": GITHUB}),
        (STAFF | {"issuerURL": None}, "expected an https://", {"issuerURL": ISSUER}),
        (STAFF | {"usernamePrefix": "system:x:"}, "Kubernetes' own", {"usernamePrefix": "x:"}),
        (STAFF | {"certificateAuthority": "/ca.crt"}, "expected PEM", {"certificateAuthority": None}),
        (STAFF | {"administrators": [{"group": "g"}]}, "no groups claim", {"groupsClaim": "groups"}),
        (STAFF | {"owners": ["a"]}, "only GitHub's and GitLab's", {"owners": None, "requiredClaims": {"org": "a"}}),
        (CI | {"administrators": ["job_workflow_ref:a/b/c"]}, "names no owner", {"owners": ["a"]}),
        (CI | {"owners": ["Example"]}, "add example to the provider's owners", {"owners": ["Example", "example"]}),
        (CI | {"owners": ["example", "a/b"]}, "no owner's name", {"owners": ["example", "a"]}),
    ],
)
def test_a_provider_that_would_stop_the_server_or_lock_someone_out_is_refused(provider, complaint, fix):
    assert complaint in only(configure([provider], PLANES["v1beta2"]).errors)
    assert len(issuers(configure([provider | fix], PLANES["v1beta2"]))) == 1


def _annotated(item, annotations):
    return item | {"metadata": item["metadata"] | {"annotations": annotations}}


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ([], "add the control plane"),
        ([kubeadm_control_plane(version="v1.29.4")], "upgrade to 1.30"),
        ([_annotated(api_server_pod(), {"kubeadm.kubernetes.io/x": "y"})], "only its node's files"),
        ([_annotated(PLANES["v1beta2"], LOCAL)], "never applied"),
        ([api_server_deployment("--authentication-config=/on/the/node")], "no object in the list"),
        ([api_server_deployment("--openshift-config=/config.json")], "OpenShift"),
        ([api_server_deployment(f"--service-account-issuer={ISSUER}")], "cannot be a provider too"),
        ([api_server_deployment("--feature-gates=StructuredAuthenticationConfiguration=false")], "remove that"),
        ([api_server_deployment(command=["sh", "-c"], args=[SCRIPT * 2])], "cannot tell where"),
        ([PLANES["deployment"], resource("v1", "ConfigMap", "api-authentication")], "needs this name"),
        (with_file("ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"), "still encrypted"),
        (with_kubeadm_file(content="H4sI", encoding="gzip+base64"), "compressed"),
    ],
)
def test_a_control_plane_that_cannot_take_the_file_is_refused(inputs, complaint):
    assert complaint in only(configure([STAFF], *inputs).errors)


def test_only_the_chosen_clusters_control_plane_is_configured():
    inputs = [kubeadm_control_plane(name=name) for name in "ab"]
    inputs += [cluster(name=name, controlPlaneRef={"kind": "KubeadmControlPlane", "name": name}) for name in "ab"]
    assert "choose one with spec.cluster" in only(configure([STAFF], *inputs).errors)
    first, second, *_ = configure([STAFF | {"audiences": ["{cluster}"]}], *inputs, cluster="b").objects
    assert first == inputs[0]
    assert yaml.safe_load(authentication_file([second]))["jwt"][0]["issuer"]["audiences"] == ["b"]


def test_a_cluster_class_patch_that_would_drop_the_file_gets_a_warning():
    def warnings(path, value=()):
        edit = {"op": "add", "path": f"/spec/template/spec/kubeadmConfigSpec/{path}", "value": dict(value)}
        patch = {"name": "p", "definitions": [{"selector": {"kind": TEMPLATE}, "jsonPatches": [edit]}]}
        standard = resource("cluster.x-k8s.io/v1beta2", "ClusterClass", "standard", spec={"patches": [patch]})
        return configure([STAFF], PLANES["v1beta2 template"], cluster(), standard).warnings

    assert "ends in /-" in only(warnings("files"))
    assert warnings("files/-") == []
    flag = {"name": "authentication-config", "value": "/etc/other.yaml"}
    assert "overrules the step's" in only(warnings("clusterConfiguration/apiServer/extraArgs/-", flag))


@every_plane
def test_without_the_setting_a_server_that_does_not_trust_a_provider_gets_a_warning(plane):
    warning = only(expand({"providers": [STAFF]}, plane, cluster()).warnings)
    assert f"does not trust {ISSUER}" in warning
    assert "configureAPIServer" in warning
    trusting = configure([STAFF], plane, cluster(), name="first")
    assert expand({"providers": [STAFF]}, trusting).warnings == []
    for change, how in [({"usernamePrefix": "x:"}, "prefix 'staff:'"), ({"audiences": ["x"]}, "audiences k8s")]:
        assert how in only(expand({"providers": [STAFF | change | {"rules": "flags"}]}, trusting).warnings)


def test_a_file_that_is_not_mounted_or_not_in_the_list_is_no_proof_of_trust():
    provider = {"providers": [{"issuerURL": OTHER, "usernamePrefix": "o:", "administrators": ["al"]}]}
    server, config_map = with_file(FOREIGN)
    assert "does not trust" in only(expand(provider, api_server_deployment(), config_map).warnings)
    assert "cannot tell whether" in only(expand(provider, server).warnings)
    assert expand(provider, server, config_map).warnings == []


def test_kustomize_keeps_the_mount_and_the_config_map_together(tmp_path):
    function = {"config.kubernetes.io/function": "exec: {path: krmkit}"}
    spec = {"configureAPIServer": True, "providers": [STAFF]}
    files = {
        "base/api.yaml": PLANES["deployment"],
        "base/step.yaml": resource("krmkit.dev/v1", "ExpandAdmins", "a", {"annotations": function}, spec=spec),
        "base/kustomization.yaml": {"resources": ["api.yaml"], "transformers": ["step.yaml"], "namePrefix": "x-"},
        "kustomization.yaml": {"resources": ["base"], "namePrefix": "y-"},
    }
    (tmp_path / "base").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(content))
    built = run("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", tmp_path).stdout
    assert ISSUER in authentication_file(list(yaml.safe_load_all(built)))


def test_an_encrypted_control_plane_is_edited_only_once_it_is_decrypted(tmp_path, age_key):
    plane = yaml.safe_dump(kubeadm_control_plane(files=[{"path": "/etc/token", "content": "a-secret"}]))
    encrypted = encrypt(plane, age_key, flags=["--encrypted-regex", "^content$"])
    spec = {"configureAPIServer": True, "providers": [{"issuerURL": ISSUER, "audiences": ["k8s"]}]}
    refused = expand(spec, encrypted)
    assert "put a DecryptSops step before this one" in only(refused.errors)
    assert refused.text == encrypted

    (tmp_path / "plane.yaml").write_text(encrypted)
    (tmp_path / "krmkit.yaml").write_text(
        yaml.safe_dump_all([resource("krmkit.dev/v1", "DecryptSops", "d"), step(spec)])
    )
    rendered = run("krmkit", "render", tmp_path, env=age_key.env)
    assert ISSUER in authentication_file(load_objects(rendered.stdout))
    assert "a-secret" not in rendered.stderr


def test_people_who_sign_in_with_gitlab_are_not_held_to_a_jobs_owner():
    people = STAFF | {"issuerURL": "https://gitlab.com", "usernameClaim": "email"}
    for provider in (people, people | {"owners": ["acme"]}):
        assert "email is a claim of people" in only(configure([provider], PLANES["v1beta2"]).errors)
    assert "project_path" not in configure([people | {"allowAnyOwner": True}], PLANES["v1beta2"]).text


def test_a_server_that_names_users_by_another_claim_gets_a_warning():
    trusting = configure([STAFF], PLANES["v1beta2"], name="first")
    declared = STAFF | {"usernameClaim": "email", "rules": "flags"}
    assert "with the username claim sub" in only(expand({"providers": [declared]}, trusting).warnings)


def test_another_kind_of_control_plane_must_at_least_name_the_issuer():
    def warnings(*arguments):
        spec = {"serverConfig": {"kubeAPIServer": {"extraArgs": list(arguments)}}}
        plane = resource("controlplane.cluster.x-k8s.io/v1beta1", "RKE2ControlPlane", "cp", spec=spec)
        return expand({"providers": [STAFF]}, plane).warnings

    assert f"RKE2ControlPlane/cp does not name {ISSUER}" in only(warnings())
    assert warnings(f"oidc-issuer-url={ISSUER}") == warnings("authentication-config=/etc/a.yaml") == []


def test_a_file_that_is_mounted_alone_needs_a_restart():
    server, config_map = with_file(FOREIGN)
    container = server["spec"]["template"]["spec"]["containers"][0]
    assert "reloads a changed file by itself" in str(configure([STAFF], server, config_map).results)
    (mount,), (key,) = container["volumeMounts"], config_map["data"]
    mount |= {"mountPath": f"{mount['mountPath']}/{key}", "subPath": key}
    assert "once it is restarted" in str(configure([STAFF], server, config_map).results)
