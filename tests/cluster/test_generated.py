"""Definitions that a tool completes: Talos templates, topf, Omni, Ansible's k3s role, and OpenShift's installer."""

from pathlib import Path

import pytest

from krm_sdk import KrmError
from krmkit.definitions import describe, find_definitions
from krmkit.definitions.files import parse_definition_file
from krmkit.model.gap import GapError
from tests.cli.samples import write

PODS, OTHER, DEFAULT = "10.42.0.0/16", "10.52.0.0/16", "10.244.0.0/16 by default"
TOPF = f"""\
clusterName: home
clusterEndpoint: https://192.0.2.5:6443
talosVersion: 1.12.0
data: {{net: {{pods: {PODS}}}, list: [{PODS}], sealed: "ENC[AES256_GCM,data:a]"}}
nodes:
- {{host: one, ip: 192.0.2.11, role: control-plane}}
- {{host: two, role: control-plane}}
"""
OMNI = "kind: Cluster\nname: home\ntalos: {{version: v1.12.0}}\npatches: {}\n---\nkind: ControlPlane\nmachines: [a]\n"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()


def read(files):
    """Return the description of the first file."""
    write(files)
    path = next(iter(files))
    items = parse_definition_file(Path(path).read_bytes(), path)
    (definition,) = find_definitions(items)
    return describe(definition, items)


def pods_of(files):
    try:
        return " ".join(f"{cidr}{' by default' * cidr.is_default}" for cidr in read(files).pods)
    except GapError:
        return None


def patch(value):
    return f"cluster:\n  network:\n    podSubnets: {value}\n"


@pytest.mark.parametrize(
    ("network", "wanted"),
    [
        (f"podSubnets: [{PODS}]", PODS),
        (f"{{% if a %}}\ncni: {{name: x}}\n{{% else %}}\ncni:\n  name: y\n{{% endif %}}\npodSubnets: [{PODS}]", PODS),
        (f"{{# podSubnets: [{OTHER}]\n#}}\n{{% set a = 1 %}}\npodSubnets: [{PODS}]", PODS),
        (f"{{{{- if .A }}}}\ncni: {{{{ .B }}}}\n{{{{- end }}}}\npodSubnets: [{PODS}]", PODS),
        ("podSubnets: [{{ ENV.PODS }}]", None),
        ('podSubnets: ["10.{{ n }}.0.0/16"]', None),
        (f"{{% if a %}}\npodSubnets: [{PODS}]\n{{% endif %}}", None),
        (f"{{% if a %}}podSubnets: [{PODS}]{{% else %}}podSubnets: [{OTHER}]{{% endif %}}", None),
        (f"podSubnets:\n- {PODS}\n{{% if six %}}\n- fd00::/56\n{{% endif %}}", None),
        (f"podSubnets: [{PODS}{{% if six %}}, fd00::/56{{% endif %}}]", None),
        (f"podSubnets:\n{{% for a in b %}}\n  - {PODS}\n{{% endfor %}}", None),
        (f"#% if a %#\npodSubnets: [{PODS}]\n#% endif %#", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_template_s_range_counts_only_where_it_is_literal_and_under_no_condition(network, wanted, newline):
    lines = "".join(f"    {line}\n" for line in network.split("\n"))
    text = f"machine:\n  type: {{{{ role }}}}\ncluster:\n  network:\n{lines}".replace("\n", newline)
    assert pods_of({"talos/machine.yaml.j2": text}) == wanted


def test_a_template_keeps_its_line_numbers():
    text = f"{{# a\nb #}}\n{{% if a\n%}}\nmachine: {{}}\n{{% endif %}}\n{patch(f'[{PODS}]')}"
    assert read({"a.yaml.j2": text}).pods[0].location.line == 9


def test_a_document_under_a_condition_is_not_certain():
    document = f"apiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets:\n- {PODS}\n"
    assert pods_of({"a.yaml.j2": f"machine: {{}}\n---\n{document}"}) == PODS
    assert pods_of({"a.yaml.j2": f"machine: {{}}\n{{% if a %}}\n---\n{document}{{% endif %}}\n"}) is None


def test_a_template_that_may_add_any_key_is_not_read():
    with pytest.raises(KrmError):
        read({"a.yaml.j2": patch(f"[{PODS}]") + "{% include 'more.j2' %}\n"})


@pytest.mark.parametrize(
    ("patches", "wanted"),
    [
        ({}, DEFAULT),
        ({"all/1.yaml": patch(f"[{OTHER}]"), "all/2/a.yaml": patch(f"[{PODS}]")}, PODS),
        ({"all/z.yaml": patch(f"[{OTHER}]"), "control-plane/a.yaml": patch(f"[{PODS}]")}, PODS),
        ({"all/a.yaml.tpl": patch('["{{ .Data.net.pods }}"]')}, PODS),
        ({"all/a.yaml.tpl": patch("[{{ .Data.net.pods | quote }}]")}, PODS),
        ({"all/a.yaml.tpl": patch("{{ .Data.list | toJson }}")}, PODS),
        ({"all/a.yaml": f"apiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets: [{PODS}]\n"}, PODS),
        ({"unused/a.yaml": patch(f"[{PODS}]"), "node/three/a.yaml": patch(f"[{PODS}]")}, DEFAULT),
        ({"node/one/a.yaml": patch(f"[{PODS}]")}, None),
        *(({"all/a.yaml.tpl": patch(f"[{{{{ {name} }}}}]")}, None) for name in (".Data.sealed", ".Node.Data.a", "env")),
        ({"all/a.yaml.tpl": "{{ with .Data }}\n" + patch("[{{ .Data.net.pods }}]") + "{{ end }}\n"}, None),
        ({"all/a.yaml.tpl": "{{ .Data.more }}\n"}, None),
    ],
)
def test_topf_applies_its_folders_in_order(patches, wanted):
    assert pods_of({"talos/topf.yaml": TOPF} | {f"talos/{name}": text for name, text in patches.items()}) == wanted


def test_topf_s_other_facts_and_its_own_folder_of_patches():
    files = {"talos/topf.yaml": TOPF + "patchesDir: ../patches\n"}
    assert pods_of(files) is None
    cluster = read(files | {"patches/all/a.yaml": patch(f"[{PODS}]")})
    facts = cluster.name, str(cluster.pods[0]), cluster.endpoint.host, cluster.node_count
    assert (facts, [str(one.address) for one in cluster.addresses]) == (("home", PODS, "192.0.2.5", 2), ["192.0.2.11"])


def inline(cidr, **more):
    return {"inline": {"cluster": {"network": {"podSubnets": [cidr]}}}} | more


@pytest.mark.parametrize(
    ("patches", "rest", "wanted"),
    [
        ([], "", DEFAULT),
        ([{"file": "net.yaml"}], "", PODS),
        ([{"file": "missing.yaml"}], "", None),
        ([inline(OTHER), inline(PODS)], "", PODS),
        ([inline(PODS, idOverride="300-last"), inline(OTHER)], "", PODS),
        ([inline(OTHER)], f"patches: {[inline(PODS)]}\n", PODS),
        ([inline(OTHER)], f"---\nkind: Machine\nname: a\npatches: {[inline(PODS)]}\n", PODS),
        ([inline(OTHER)], f"---\nkind: Workers\npatches: {[inline(PODS)]}\n", None),
    ],
)
def test_omni_applies_the_cluster_s_the_set_s_and_the_machine_s_patches(patches, rest, wanted):
    assert pods_of({"omni/a.yaml": OMNI.format(patches) + rest, "omni/net.yaml": patch(f"[{PODS}]")}) == wanted


@pytest.mark.parametrize(
    ("others", "wanted"),
    [
        ({}, PODS),
        ({"host_vars/a.yaml": f"pods: {PODS}\n"}, PODS),
        ({"hosts.yaml": f"all: {{hosts: {{a: {{pods: {OTHER}}}}}}}\n"}, None),
        ({"hosts": f"[all:vars]\npods={OTHER}\n"}, None),
        ({"group_vars/all/vault": "$ANSIBLE_VAULT;1.1;AES256\n6162\n"}, None),
    ],
)
def test_an_ansible_variable_counts_if_the_inventory_gives_it_one_value(others, wanted):
    files = {
        "group_vars/a/main.yaml": "k3s_server: {cluster-cidr: '{{ pods }}'}\n",
        "group_vars/b.yml": f"pods: {PODS}",
    }
    assert pods_of({f"inventory/{name}": text for name, text in (files | others).items()}) == wanted


def test_openshift_s_install_config():
    head = (
        "apiVersion: v1\nbaseDomain: example.com\nmetadata: {name: prod}\nplatform: {vsphere: {apiVIPs: [192.0.2.5]}}\n"
    )
    assert pods_of({"a.yaml": head}) == "10.128.0.0/14 by default"
    networking = f"{{clusterNetwork: [{{cidr: {PODS}, hostPrefix: 23}}], machineNetwork: [{{cidr: 192.0.2.0/24}}]}}"
    cluster = read({"a.yaml": f"{head}networking: {networking}\ncontrolPlane: {{replicas: 3}}\n"})
    facts = cluster.name, *map(str, (cluster.pods[0], cluster.nodes[0], cluster.dns_address))
    assert facts == ("prod", PODS, "192.0.2.0/24", "172.30.0.10")
    assert (cluster.node_count, cluster.block_sizes, str(cluster.addresses[0].address)) == (3, {4: 23}, "192.0.2.5")
