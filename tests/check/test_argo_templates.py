"""An ApplicationSet's two template dialects give what Argo CD's own tests expect of it."""

import shutil

import pytest

from krm_sdk import KrmError, KubeObject
from krmkit.load.argo.parameters import OTHERS, UNKNOWN, flattened
from krmkit.load.argo.templates import Templates
from tests.rigs.tools import REPOSITORY

GIVEN = {
    "app": "Shop_1",
    "braces": "{{app}}",
    "awkward": 'say "hi" \\ <b>',
    "empty": "",
    "copies": 3,
    "big": 1_000_000,
    "image": {"name": "web", "tag": "v2"},
    "scaling": {"on": True, "most": 5},
    "disks": [{"name": "a"}, {"name": "b"}],
    "keys": {"with-dash": "found"},
    "metadata": {"labels": {"env": "prod"}},
    "map": "hello: world",
    "list": "- one\n- two",
    "branch": "Fix/a_very+long_name_for_a_branch_that_nobody_wants_to_type_twice",
}
GO = {
    "{{ .app }}{{.app}}": "Shop_1Shop_1",
    "{{ .braces }}": "{{app}}",
    "{{ .awkward }} {{ .awkward | quote }}": 'say "hi" \\ <b> "say \\"hi\\" \\\\ <b>"',
    "{{ .image.name }}:{{ $.image.tag }}": "web:v2",
    "{{ if .scaling.on }}{{ .scaling.most }}{{ else }}{{ .copies }}{{ end }}": "5",
    "{{ if not .scaling.on }}{{ .scaling.most }}{{ else }}{{ .copies }}{{ end }}": "3",
    "{{ .big }}": "1e+06",
    "{{ range .disks }}[{{ .name }}]{{ end }}": "[a][b]",
    "{{ range $n, $disk := .disks }}{{ $n }}{{ $disk.name }}{{ end }}": "0a1b",
    '{{ index .keys "with-dash" }}': "found",
    '[{{ index .metadata.labels "zone" }}]': "[]",
    "-> {{ .absent }} {{ .absent.deep }} <-": "-> <no value> <no value> <-",
    '{{ .absent.deep | default "x" }}{{ .empty | default "y" }}': "xy",
    '{{ dig "image" "tag" "none" . }}': "v2",
    "{{ toYaml .scaling | indent 2 }}": '  most: 5\n  "on": true',
    '{{ get (fromYaml .map) "hello" }} {{ fromYamlArray .list | last }}': "world two",
    "{{ .app | normalize }}": "shop-1",
    '{{ normalize (printf "%s.app" .app) }} {{ cat .app "x" | normalize }}': "shop-1.app shop-1-x",
    "{{ .branch | slugify }}": "fix-a-very-long-name-for-a-branch-that-nobody",
    "{{ .branch | slugify 14 }} {{ slugify 14 false .branch }}": "fix-a-very fix-a-very-lon",
    "{{ .branch | slugify 11 false }} {{ .branch | slugify 2 }}": "fix-a-very fi",
    "a  {{- .app -}}  b {{- /* }} .x */ -}} c": "aShop_1bc",
    '{{ "{{ .app }} normalize" }}{{ `{{ tpl }}` }}': "{{ .app }} normalize{{ tpl }}",
    '{{ $v := semver "1.2.3" }}{{ $v.Minor }} {{ (semver "4.5.6").Major }} {{ addf 1.5 .5 }}': "2 4 2",
    '{{ define "n" }}<{{ . }}>{{ end }}{{ template "n" .app }}': "<Shop_1>",
    "{{ .empty | trim }}": "",
}


def render(texts, given=GIVEN, **spec):
    templates = Templates(KubeObject({"spec": {"goTemplate": True, **spec}}), lambda _: None)
    return [templates.as_written(text) for text in templates.render([(text, given) for text in texts])], templates.gaps


@pytest.mark.parametrize("folder", ["bin", "helm3/bin"])
def test_go_templates_give_what_argo_cd_gives(monkeypatch, folder):
    if not (REPOSITORY / ".tools" / folder / "helm").exists():
        pytest.skip("this Helm is not installed")
    monkeypatch.setenv("PATH", str(REPOSITORY / ".tools" / folder), prepend=":")
    results, gaps = render(GO)
    assert (dict(zip(GO, results, strict=True)), gaps) == (GO, [])
    present = [text for text in GO if "absent" not in text]
    assert render(present, goTemplateOptions=["missingkey=error"]) == ([GO[text] for text in present], [])


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("{{app}}", [], "no function app"),
        ('{{ include "x" . }}', [], "no function include"),
        ('{{ env "HOME" }}', [], "no function env"),
        ("{{ .app ", [], "not a valid"),
        pytest.param("{{ " + '/**/"{{"' * 50_000, [], "not a valid", id="long"),
        ("{{ if .app }}", [], "not a valid"),
        ("{{ .app.deep }}", [], "fails with"),
        ("{{ fail .awkward }}", [], "fails with"),
        ("{{ .absent }}", ["missingkey=error"], "parameter absent"),
        ('{{ .image.absent | default "x" }}', ["missingkey=error"], "parameter absent"),
    ],
)
def test_a_template_that_argo_cd_refuses_is_an_error_at_its_field(text, options, words):
    with pytest.raises(KrmError, match=words) as caught:
        render(["{{ .app | trim }}", text], goTemplateOptions=options, template={"path": text})
    assert caught.value.results[0].location.field == "spec.template.path"
    assert "hi" not in caught.value.results[0].message.split('"')


def test_a_missing_key_fails_only_where_it_is_reached():
    text = '{{ if hasKey . "absent" }}{{ .absent }}{{ else }}none{{ end }}'
    assert render([text], goTemplateOptions=["missingkey=error"]) == (["none"], [])


def test_only_what_depends_on_an_unknown_parameter_stays_a_template():
    given = {"app": "shop", "name": UNKNOWN, "labels": {"env": "prod", OTHERS: UNKNOWN}}
    wanted = {
        "{{ .app }}/{{ .name }}": "shop/{{ .name }}",
        "{{ .app | title }}/{{ .name | title }}": "Shop/{{ .name | title }}",
        '{{ .labels.env }} {{ index .labels "env" | title }}': "prod Prod",
        '{{ .labels.zone | default "a" }}': '{{ .labels.zone | default "a" }}',
        '{{ if eq .name "a" }}{{ .app }}{{ end }}': '{{ if eq .name "a" }}{{ .app }}{{ end }}',
        "{{ $x := .name }}{{ $x }}": "{{ $x := .name }}{{ $x }}",
        "{{ toJson . }}": "{{ toJson . }}",
        "{{ .app }}-{{ now }}": "shop-{{ now }}",
    }
    assert render(wanted, given)[0] == list(wanted.values())


def test_without_helm_fields_and_simple_pipes_still_work(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not shutil.which("helm")
    results, gaps = render(["{{ .app | normalize | upper }}", "{{ .app | title }}"])
    assert results == ["SHOP-1", "{{ .app | title }}"]
    assert "helm, which is not on PATH" in gaps[0]


def test_a_template_cannot_take_unbounded_memory(monkeypatch):
    monkeypatch.setenv("KRMKIT_BUILD_MEMORY", "300")
    text = '{{ repeat 2000000000 "ab" }}'
    results, gaps = render([text])
    assert results == [text]
    assert "limit of 300 MiB" in gaps[0]


def test_without_go_template_a_tag_is_a_plain_name():
    given = {"app": "shop", "a.b": 'say "hi"', "braces": "{{app}}", "": "none"}
    wanted = {"{{app}}{{ app }}": "shopshop", "{{a.b}}": 'say "hi"', "{{braces}}": "{{app}}"}
    wanted |= {text: text for text in ("}} {{", "{{ }}", "{{APP}}", "{{.app}}", "{{app | upper}}")}
    assert render(wanted, given, goTemplate=False)[0] == list(wanted.values())


def test_with_no_parameters_nothing_is_rendered():
    assert render(["{{ .app }}"], {})[0] == ["{{ .app }}"]


def test_flat_parameters_are_printed_as_go_prints_them():
    given = {"a": {"b": [True, None]}, "n": [100, 1.0, 1.5, 999_999, 1_200_000, 0.00001, 0]}
    assert flattened(given)["a.b.0"] == "true"
    assert list(flattened(given).values())[1:] == ["<nil>", "100", "1", "1.5", "999999", "1.2e+06", "1e-05", "0"]
