"""Every addon against every family mix, and upstream's files against two of the mixes."""

import difflib
import functools
import re
from itertools import product
from pathlib import Path

import pytest

from krmkit import known_addons
from krmkit.definitions.kinds import KINDS
from krmkit.networks.spec import Spec, Target
from tests.inject_cidrs.harness import DUAL, DUAL6, MIXES, SVC4, SVC6, V4, V6, inject
from tests.inject_cidrs.samples import CHARTS, MANIFESTS, UPSTREAM, Text, flux
from tests.rigs.apiserver import ApiError, ApiServer, load_objects
from tests.rigs.pages import follow_page
from tests.rigs.upstream import upstream, upstream_names

ADDONS = [addon for addon in known_addons.ADDONS if addon.module]
README = Path(__file__).parents[2] / "catalog/inject-cidrs/README.md"
BY_NAME = {case.name: case for case in (*MANIFESTS, *UPSTREAM)}
MATRIX = [*product(MANIFESTS, MIXES), *product(UPSTREAM, (V4, DUAL6))]
every_case_and_mix = pytest.mark.parametrize(("case", "mix"), MATRIX, ids=lambda value: value.name)
every_prefix = pytest.mark.parametrize("prefix", ["", "upstream-"], ids=["own", "upstream"])


@functools.cache
def rendered(name, mix):
    return inject(BY_NAME[name].source(), mix.spec | BY_NAME[name].spec)


def changed_documents(outcome):
    pairs = zip(outcome.before.split("\n---\n"), outcome.text.split("\n---\n"), strict=True)
    return [(old, new) for old, new in pairs if old != new]


@every_case_and_mix
def test_exactly_the_documented_settings_change(case, mix):
    assert rendered(case.name, mix).changes == case.expected(mix)


@every_case_and_mix
def test_the_output_is_final_and_check_mode_agrees(case, mix):
    first = rendered(case.name, mix)
    second = inject(first.text, mix.spec | case.spec)
    assert (second.text, second.lines("info"), second.errors) == (first.text, [], [])

    gate = inject(first.before, mix.spec | case.spec, mode="check")
    assert gate.text == first.before
    by_hand = [line for line in first.warnings if "usePodCidrIPv6" in line]
    assert bool(by_hand) == (case.name.endswith("canal") and 6 in mix.families)
    has_gap = any("ipv4.enabled=false" in line for line in first.warnings)
    assert has_gap == (case.expected(mix).get("enable-ipv4") == "false")
    assert len(gate.errors) == len([line for line in first.lines("info") if "checksum" not in line] + by_hand)
    assert bool(gate.errors) == bool(case.expected(mix))


@every_case_and_mix
def test_the_diff_holds_only_lines_of_those_settings(case, mix):
    expected = case.expected(mix)
    words = {"args:", *expected}
    for value in expected.values():
        words |= set(value.lines) if isinstance(value, Text) else set(re.findall(r"[\w./:-]+", str(value)))
    for old, new in changed_documents(rendered(case.name, mix)):
        # JSON needs a comma on the line before a new last key.
        old, new = ([line.removesuffix(",") for line in text.splitlines()] for text in (old, new))
        for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
            if tag != "equal":
                added, removed = new[start:end], old[old_start:old_end]
                assert all(any(word in line for word in words) for line in added), added
                dropped = [line for line in removed if any(expected[key] is None and key in line for key in expected)]
                assert len(removed) - len(dropped) <= len(added), removed
                assert [line for line in removed if line.lstrip().startswith("#")] == []


@pytest.mark.parametrize("name", ["calico", "flannel", "cilium", "kube-ovn", "node-local-dns", "kube-router-generic"])
@pytest.mark.parametrize(
    ("prefix", "start"), [("", DUAL6), ("", V6), ("upstream-", V6)], ids=["from-dual6", "from-ipv6", "upstream"]
)
def test_an_earlier_output_follows_the_cluster_to_other_ranges(name, prefix, start):
    spec = {"pods": ["172.20.0.0/16"], "services": ["172.21.0.0/16"], "endpoint": "new.example.com"}
    moved = inject(rendered(prefix + name, start).text, spec)
    assert moved.errors == []
    assert re.findall(r"fd00:10:|fd69:|10\.32\.|10\.128\.|api\.example\.com", moved.text) == []
    assert re.search(r"172\.2[01]\.0\.", moved.text)
    switches = {
        "IP": "autodetect",
        "assign_ipv4": "true",
        "EnableIPv4": True,
        "enable-ipv4": "true",
        "--enable-ipv4": "true",
    }
    switches |= {
        "IP6": None,
        "assign_ipv6": "false",
        "EnableIPv6": False,
        "enable-ipv6": "false",
        "--enable-ipv6": "false",
    }
    assert all(switches[key] == value for key, value in moved.changes.items() if key in switches)
    assert inject(moved.text, spec, mode="check").errors == []


@pytest.mark.parametrize(
    "name", ["calico", "canal", "flannel", "cilium-native", "antrea-ipam-no-proxy", "kube-router-generic", "kube-ovn",
             "kindnet", "coredns-domain", "node-local-dns", "ip-masq-agent", "azure", "hcloud-networks"],
)  # fmt: skip
@every_prefix
def test_mirrored_images_and_renamed_objects_are_recognised(name, prefix):
    case = BY_NAME[prefix + name]
    text, count = re.subn(r'(image: "?)(?:[\w-]+\.[\w.-]+/)?', r"\1mirror.example.com:5000/cache/", case.source())
    names = "calico-config|canal-config|kube-flannel-cfg|cilium-config|antrea-config|kube-router-cfg|coredns"
    text = re.sub(rf"(name: )({names}|node-local-dns|ip-masq-agent|kube-dns)$", r"\1my-\2-x", text, flags=re.MULTILINE)
    assert count
    assert inject(text, DUAL.spec | case.spec).changes == case.expected(DUAL)


@pytest.mark.parametrize("name", upstream_names("corpus/cni/*.yaml", "corpus/net/*.yaml", "corpus/ccm/**/*.yaml"))
def test_every_workload_file_of_the_corpus_has_a_case(name):
    text = upstream(name).read_text()
    assert "image:" not in text or any(case.source().startswith(text) for case in UPSTREAM)


def test_every_addon_has_a_case_of_our_own_for_its_manifest_and_its_chart():
    assert {case.addon for case in MANIFESTS} == {addon.name for addon in ADDONS if addon.images or addon.kind}
    assert {chart.addon for chart in CHARTS} == {addon.name for addon in ADDONS if addon.charts}


@pytest.mark.parametrize(
    ("cases", "mix"),
    [
        *(pytest.param(MANIFESTS, mix, id=mix.name) for mix in MIXES),
        pytest.param(UPSTREAM, DUAL6, id="upstream-dual6"),
    ],
)
def test_an_api_server_with_the_clusters_service_range_accepts_the_output(cases, mix):
    (coredns,) = [case for case in cases if case.name.endswith("coredns")]
    documents = {part: None for case in cases for part in rendered(case.name, mix).text.split("\n---\n")}
    # CRDs are most of the bytes, and none changes.
    parts = [part for part in documents if "\nkind: CustomResourceDefinition" not in part]
    objects = [each for part in parts for each in load_objects(part) if "tigera" not in each["apiVersion"]]
    (stock,) = [each for each in load_objects(coredns.source()) if each["kind"] == "Service"]
    (fitted,) = [each for each in rendered(coredns.name, mix).objects if each["kind"] == "Service"]
    with ApiServer(service_cidr=mix.join(SVC4, SVC6), extra_flags=["--allow-privileged"]) as server:
        server.validate(objects)
        with pytest.raises(ApiError, match="422"):
            server.apply(stock)
        assert server.apply(fitted)["spec"]["ipFamilies"] == mix.pick("IPv4", "IPv6")


def table(heading):
    section = README.read_text().partition(f"\n## {heading}\n")[2]
    rows = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def test_the_readmes_opening_example_prints_what_it_shows(tmp_path):
    assert follow_page(README, tmp_path) == 1


def quoted(cell):
    return re.findall("`(.+?)`", cell)


def test_the_readme_lists_every_addon_definition_and_setting():
    listed = [(name, quoted(images), quoted(charts)) for name, images, _, charts, _ in table("Addons")]
    assert listed == [(addon.name, list(addon.images), list(addon.charts)) for addon in ADDONS]
    assert {name for name, _ in KINDS} <= {word for row in table("Cluster definitions") for word in row[0].split()}
    for heading, settings in (("FunctionConfig", Spec), ("Your own addons", Target)):
        assert {name for row in table(heading) for name in quoted(row[0])} == set(settings.__struct_encode_fields__)


@pytest.mark.parametrize("addon", [addon.name for addon in ADDONS])
def test_the_readme_lists_the_fields_that_change_and_no_others(addon):
    (row,) = [row for row in table("Addons") if row[0] == addon]
    manifests = [rendered(case.name, mix) for case in MANIFESTS if case.addon == addon for mix in MIXES]
    charts = [chart for chart in CHARTS if chart.addon == addon]
    releases = [
        inject([flux(each.chart, each.values)], mix.spec | each.spec) for each in charts for mix in (V4, DUAL, V6)
    ]
    for cell, outcomes in ((row[2], manifests), (row[4], releases)):
        # The report names a value that stands alone in `args` by its place.
        reports = [line for each in outcomes for line in each.lines("info") if "checksum" not in line]
        reports = [line + " -localip" if "node-local-dns" in line and "args[1]" in line else line for line in reports]
        patterns = {name: rf"(?<![\w-]){re.escape(name)}(?![\w-])" for name in quoted(cell)}
        assert [
            name for name, pattern in patterns.items() if not any(re.search(pattern, line) for line in reports)
        ] == []
        assert [line for line in reports if not any(re.search(pattern, line) for pattern in patterns.values())] == []
