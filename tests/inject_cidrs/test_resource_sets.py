"""Manifests embedded in a ClusterResourceSet's ConfigMaps and Secrets."""

import base64

import pytest

from tests.inject_cidrs.harness import DUAL, POD4, V4, capi, config_map, dump, encoded, flannel, inject, obj, refusal
from tests.inject_cidrs.samples import corpus, every_origin

CANARY = "hunter2"


def resource_set(*holders):
    resources = [{"kind": each["kind"], "name": each["metadata"]["name"]} for each in holders]
    return [
        obj("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "set", spec={"resources": resources}),
        *holders,
    ]


def secret(**fields):
    return obj("v1", "Secret", "s", type="addons.cluster.x-k8s.io/resource-set", **fields)


HOLDERS = {
    "config-map": (lambda text: config_map("c", {"cni": text}), lambda held: held["data"]["cni"]),
    "data": (
        lambda text: secret(data={"cni": encoded(text)}),
        lambda held: base64.b64decode(held["data"]["cni"]).decode(),
    ),
    "stringData": (lambda text: secret(stringData={"cni": text}), lambda held: held["stringData"]["cni"]),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("addon", ["cni/calico", "cni/flannel", "net/coredns-helm"])
@every_origin
def test_a_payload_comes_out_byte_for_byte_as_the_plain_manifest_would(holder, addon, origin):
    wrap, unwrap = HOLDERS[holder]
    text = origin(addon)()
    first = inject(resource_set(wrap(text)), DUAL.spec)
    assert unwrap(first.objects[1]) == inject(text, DUAL.spec).text != text
    second = inject(first.text, DUAL.spec)
    assert (second.text, second.results) == (first.text, [])


def test_a_workload_finds_its_config_map_in_another_payload_of_the_set():
    config, daemons = flannel()
    objects = resource_set(
        config_map("a", {"x": dump(daemons), "notes": "not: [yaml"}), config_map("b", {"y": dump(config)})
    )
    (result,) = inject(objects, V4.spec).results
    assert (
        str(result)
        == f'[info] ConfigMap/b data.y > ConfigMap/net data["net-conf.json"].Network: 10.244.0.0/16 -> {POD4}'
    )
    assert "the cluster calls for" in refusal(objects, V4.spec, mode="check")


def test_a_config_map_that_no_set_names_is_not_entered():
    assert inject([config_map("docs", {"x": dump(*flannel())})], V4.spec).changes == {}


@pytest.mark.parametrize("mode", ["inject", "check"])
@pytest.mark.parametrize(
    "payload",
    [
        dump(*flannel(Network=CANARY)),
        dump(*flannel(Backend={"Type": CANARY}, SubnetLen=CANARY)),
        dump(config_map("kube-flannel-cfg", {"net-conf.json": f"a: *{CANARY}"})),
        dump(config_map("kube-flannel-cfg", {"net-conf.json": f"{CANARY}: 1\n{CANARY}: 2"})),
        f"image: flannel\nkey: *{CANARY}\n",
        dump(config_map("coredns", {"Corefile": f"kubernetes old.test {CANARY}.test"})),
    ],
    ids=["old-value", "settings", "alias", "repeated-key", "unreadable", "same-line"],
)
def test_nothing_else_in_a_secret_is_quoted(payload, mode):
    outcome = inject([secret(data={"x": encoded(payload)})], DUAL.spec, mode=mode, serviceDomain="c1.test")
    assert [result.location.kind for result in outcome.results][:1] == ["Secret"]
    assert CANARY not in repr(outcome.results)


def test_an_encrypted_secret_is_an_error_since_it_may_hold_an_addon():
    holder = secret(stringData={"x": "ENC[AES256_GCM,data:AA==]", "y": dump(*flannel())}, sops={"mac": "x"})
    assert "still encrypted" in refusal(resource_set(holder), V4.spec)


def test_a_set_that_is_shared_with_a_cluster_of_other_ranges_is_an_error():
    objects = [capi(), capi("c2", pods=["10.64.0.0/16"]), *resource_set(config_map("c", {"x": dump(*flannel())}))]
    assert "whose pod ranges differ" in refusal(objects, cluster="c1")


def test_cluster_apis_own_template_is_refused_until_it_is_substituted():
    assert "was not substituted" in refusal(corpus("clusters/capi-crs-unsubstituted")(), V4.spec)


def test_an_unreadable_payload_is_an_error():
    assert "was not substituted" in refusal(resource_set(config_map("c", "${PAYLOAD}")), V4.spec)
    assert "expected base64" in refusal([secret(data={"x": "?"})], V4.spec)
    assert "separated by ---" in refusal(resource_set(config_map("c", {"x": '[{"image": "flannel"}]'})), V4.spec)
