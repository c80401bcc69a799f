"""Workloads' references: what counts as made, and what counts as a sign of a mistake."""

import pytest

from krm_sdk import parse_objects
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from krmkit.rules.runner import run_rules
from tests.check.harness import manifest


def found_in(*texts):
    items = parse_objects("".join(texts), source="in.yaml")
    outcome = run_rules(Cluster(resources=[Resource(item, "in.yaml") for item in items]), ["wiring"])
    assert not outcome.gaps
    return [(finding.rule, finding.at.field) for finding in outcome.findings]


def pod(**spec):
    return manifest("v1", "Pod", "web", "shop", spec=spec)


def release(name, namespace="shop", **values):
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec={"values": values})


def service(name, namespace="shop", **spec):
    return manifest("v1", "Service", name, namespace, spec={"ports": [{"name": "http", "port": 80}], **spec})


def setting(text):
    return manifest("v1", "ConfigMap", "settings", "shop", data={"url": text})


USES_TOKEN = pod(volumes=[{"secret": {"secretName": "db-token"}}])
TOKEN_ELSEWHERE = manifest("v1", "Secret", "db-token", "other")


def test_the_same_name_in_another_namespace_is_a_sign_and_absence_alone_is_none():
    assert found_in(USES_TOKEN, TOKEN_ELSEWHERE) == [("wiring/missing-object", "spec.volumes[0].secret.secretName")]
    assert found_in(USES_TOKEN) == []


@pytest.mark.parametrize(
    ("api", "kind", "name", "spec"),
    [
        ("external-secrets.io/v1", "ExternalSecret", "db-token", {}),
        ("external-secrets.io/v1", "ExternalSecret", "x", {"target": {"name": "db-token"}}),
        ("cert-manager.io/v1", "Certificate", "x", {"secretName": "db-token"}),
        ("bitnami.com/v1alpha1", "SealedSecret", "db-token", {}),
        ("isindir.github.com/v1alpha3", "SopsSecret", "x", {"secretTemplates": [{"name": "db-token"}]}),
        ("postgresql.cnpg.io/v1", "Cluster", "db", {}),
        ("talos.dev/v1alpha1", "ServiceAccount", "db-token", {}),
        ("example.com/v1", "Credential", "x", {"writeTo": "db-token"}),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", {}),
        ("v1", "Secret", "${APP}-token", {}),
    ],
)
def test_what_a_controller_or_a_chart_may_make_is_not_missing(api, kind, name, spec):
    assert found_in(USES_TOKEN, TOKEN_ELSEWHERE, manifest(api, kind, name, "shop", spec=spec)) == []


def test_an_external_secret_with_a_target_does_not_make_its_own_name():
    maker = manifest("external-secrets.io/v1", "ExternalSecret", "db-token", "shop", spec={"target": {"name": "x"}})
    assert found_in(USES_TOKEN, TOKEN_ELSEWHERE, maker)


def test_a_reflected_secret_is_in_every_namespace():
    annotation = "  annotations: {reflector.v1.k8s.emberstack.com/reflection-allowed: 'true'}\n"
    assert found_in(USES_TOKEN, TOKEN_ELSEWHERE + annotation) == []


@pytest.mark.parametrize(
    ("values", "is_found"),
    [
        ({"auth": {"existingSecret": "db-token"}}, True),
        ({"envFrom": [{"secretRef": {"name": "db-token"}}]}, True),
        ({"persistence": {"keys": {"type": "secret", "name": "db-token"}}}, True),
        ({"envFrom": [{"secretRef": {"name": "db-token", "optional": True}}]}, False),
        ({"auth": {"enabled": False, "existingSecret": "db-token"}}, False),
        ({"secret": {"create": True, "name": "db-token"}}, False),
        ({"auth": {"existingSecret": "{{ .Values.name }}"}}, False),
    ],
)
def test_well_known_chart_values_are_references(values, is_found):
    assert bool(found_in(release("web", **values), TOKEN_ELSEWHERE)) == is_found


@pytest.mark.parametrize(
    ("declared", "is_found"), [("db-tokens", True), ("db-tokne", True), ("db-token2", False), ("ci-token", False)]
)
def test_a_near_name_differs_by_one_slip(declared, is_found):
    assert bool(found_in(USES_TOKEN, manifest("v1", "Secret", declared, "shop"))) == is_found


@pytest.mark.parametrize(
    ("address", "rules"),
    [
        ("queue.data.svc.cluster.local:80", []),
        ("queue.data.svc:81", ["wiring/missing-port"]),
        ("redis://queue.shop.svc.cluster.local", ["wiring/missing-service"]),
        ("logs.shop.svc", ["wiring/missing-service"]),
        ("logs-gateway.data.svc:3100", []),
        ("peers.data.svc:7000", []),
        ("# queue.shop.svc", []),
        ("${PREFIX}queue.shop.svc", []),
        ("queue.shop.svc.example.com", []),
    ],
)
def test_service_addresses(address, rules):
    others = service("queue", "data"), service("peers", "data", clusterIP="None"), release("logs", "data")
    assert [rule for rule, _ in found_in(setting(address), *others)] == rules


def test_a_databases_service_is_in_the_databases_namespace():
    database = manifest("postgresql.cnpg.io/v1", "Cluster", "orders", "data")
    assert found_in(database, setting("orders-rw.data.svc")) == []
    assert found_in(database, setting("orders-rw.shop.svc")) == [("wiring/missing-service", "data.url")]


@pytest.mark.parametrize(("name", "is_found"), [("public", False), ("pubilc", True), ("private", False)])
def test_a_cluster_wide_object_is_found_from_any_namespace(name, is_found):
    issuer = manifest("cert-manager.io/v1", "ClusterIssuer", "public", "cert-manager")
    spec = {"issuerRef": {"kind": "ClusterIssuer", "name": name}, "dnsNames": ["queue.shop.svc"]}
    certificate = manifest("cert-manager.io/v1", "Certificate", "web", "shop", spec=spec)
    assert len(found_in(issuer, certificate, service("queue", "data"))) == is_found


def test_a_routes_backend_needs_its_service_and_its_port():
    backends = [
        {"name": "store", "port": 81},
        {"name": "qeueu"},
        {"name": "queue", "kind": "Backend"},
        {"name": "qeue"},
    ]
    route = manifest(
        "gateway.networking.k8s.io/v1", "HTTPRoute", "web", "shop", spec={"rules": [{"backendRefs": backends}]}
    )
    assert found_in(route, service("store"), service("queue", "data"), service("qeueue")) == [
        ("wiring/missing-port", "spec.rules[0].backendRefs[0].port"),
        ("wiring/missing-service", "spec.rules[0].backendRefs[1].name"),
    ]


@pytest.mark.parametrize("wrong", [None, 5, "text", ["a"], {"a": "b"}, [{"name": ["a"]}]])
def test_a_field_of_the_wrong_shape_is_left_to_the_schema_rules(wrong):
    fields = dict.fromkeys(["dependsOn", "chartRef", "valuesFrom", "values", "install", "targetNamespace"], wrong)
    broken = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", spec=fields)
    assert (
        found_in(broken, pod(volumes=wrong), USES_TOKEN, service("queue", ports=wrong), setting("queue.shop.svc:80"))
        == []
    )


def with_values_from(name, kind="Secret", **values):
    spec = {"valuesFrom": [{"kind": kind, "name": name}], "values": values}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "shop", spec=spec)


@pytest.mark.parametrize(
    ("api", "kind", "namespace", "spec", "is_made"),
    [
        ("infra.contrib.fluxcd.io/v1alpha2", "Terraform", "shop", {"writeOutputsToSecret": {"name": "db-token"}}, True),
        ("isindir.github.com/v1alpha2", "SopsSecret", "shop", {"secret_templates": [{"name": "db-token"}]}, True),
        ("example.com/v1", "SopsSecret", "shop", {"secrets": [{"name": "db-token"}]}, True),
        ("example.com/v1", "Sync", "vault", {"secretName": "db-token", "secretNamespace": "shop"}, True),
        ("example.com/v1", "Sync", "vault", {"secretName": "db-token", "team": "shop"}, False),
        ("bitnami.com/v1alpha1", "SealedSecret", "shop", {"template": {"metadata": {"name": "db-token"}}}, False),
        ("networking.k8s.io/v1", "Ingress", "shop", {"tls": [{"secretName": "db-token"}]}, False),
    ],
)
def test_what_makes_a_secret_of_another_name_than_its_own(api, kind, namespace, spec, is_made):
    maker = manifest(api, kind, "x", namespace, spec=spec)
    assert (found_in(with_values_from("db-token"), TOKEN_ELSEWHERE, maker) == []) == is_made


@pytest.mark.parametrize(
    ("kind", "spec", "annotation"),
    [
        ("Ingress", {"tls": [{"secretName": "db-token"}]}, "cert-manager.io/issuer: public"),
        ("Deployment", {}, "operator.1password.io/item-name: db-token"),
        ("Service", {}, "service.alpha.openshift.io/serving-cert-secret-name: db-token"),
    ],
)
def test_an_annotation_has_a_secret_made(kind, spec, annotation):
    maker = (
        f"---\n{{apiVersion: v1, kind: {kind}, spec: {spec}, metadata: {{name: x, annotations: {{{annotation}}}}}}}\n"
    )
    assert found_in(USES_TOKEN, TOKEN_ELSEWHERE, maker) == []


def test_an_external_secret_makes_a_config_map_only_when_told_to():
    def maker(**target):
        return manifest("external-secrets.io/v1", "ExternalSecret", "extra", "shop", spec={"target": target})

    assert found_in(with_values_from("extra", "ConfigMap"), maker(manifest={"kind": "ConfigMap"})) == []
    assert found_in(with_values_from("extra", "ConfigMap"), maker()) == [
        ("wiring/missing-values", "spec.valuesFrom[0].name")
    ]


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("a: 1\na: 2\n", False),
        ("---\na: 1\n---\nb: 2\n", False),
        ("a: 1\n${MORE}\n", False),
        ("a: {b: ${B}}\n", False),
        ("a: <b>\n b: ${B}\n", True),
        ("- a\n---\nb: 2\n", True),
    ],
)
def test_values_are_read_as_helm_reads_them(text, is_found):
    values = manifest("v1", "ConfigMap", "extra", "shop", data={"values.yaml": text})
    found = found_in(with_values_from("extra", "ConfigMap"), values)
    assert [rule for rule, _ in found] == ["wiring/invalid-values"] * is_found


def test_a_values_file_holds_references_unless_they_are_overruled():
    values = manifest("v1", "ConfigMap", "extra", "shop", data={"values.yaml": "auth: {existingSecret: db-token}"})
    assert found_in(with_values_from("extra", "ConfigMap"), values, TOKEN_ELSEWHERE) == [
        ("wiring/missing-object", 'data["values.yaml"].auth.existingSecret')
    ]
    assert found_in(with_values_from("extra", "ConfigMap", auth={"existingSecret": ""}), values, TOKEN_ELSEWHERE) == []


@pytest.mark.parametrize(
    ("api", "kind", "spec", "field"),
    [
        ("route.openshift.io/v1", "Route", {"to": {"kind": "Service", "name": "queue"}}, "spec.to.name"),
        (
            "traefik.io/v1alpha1",
            "IngressRoute",
            {"routes": [{"services": [{"name": "queue", "kind": "TraefikService"}, {"name": "queue"}]}]},
            "spec.routes[0].services[1].name",
        ),
    ],
)
def test_other_projects_routes_need_their_services(api, kind, spec, field):
    route = manifest(api, kind, "web", "shop", spec=spec)
    assert found_in(route, service("queue", "data")) == [("wiring/missing-service", field)]
    assert found_in(route, service("queue")) == []


def test_a_store_does_not_make_the_service_that_it_is_named_after():
    store = manifest("external-secrets.io/v1", "ClusterSecretStore", "vault", None, spec={"url": "vault.shop.svc"})
    assert found_in(store, release("vault", "data")) == [("wiring/missing-service", "spec.url")]
    assert found_in(store, release("vault")) == []


def test_a_certificate_shows_where_a_service_is():
    certificate = manifest("cert-manager.io/v1", "Certificate", "tls", "data", spec={"dnsNames": ["queue.data.svc"]})
    assert found_in(certificate, setting("queue.shop.svc")) == [("wiring/missing-service", "data.url")]
    assert found_in(certificate, setting("queue.data.svc")) == []
