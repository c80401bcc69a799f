"""A build that fails is reported at the line that causes it, in words that name the key or path."""

import pytest

from tests.check.harness import bootstrap, check, config_map, unit

A = config_map("a", x="1")
RENAME = "- op: replace\n  path: /data/gone\n  value: z\n"
OTHER = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: other\n"
COPY = "replacements:\n- source:\n    kind: ConfigMap\n    name: {}\n    fieldPath: {}\n"
COPY += "  targets:\n  - select: {{name: a}}\n    fieldPaths: [{}]\n"
TARGET = "  target: {kind: ConfigMap}\n"


def indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())


# What the base's kustomization has besides, more files, the faulty file and line, and a word of the message.
CASES = {
    "unknown key": ("patchs: []\n", {}, "kustomization.yaml", "patchs: []", "patchs"),
    "nested key": ("images:\n- name: a\n  newtags: b\n", {}, "kustomization.yaml", "newtags: b", "newtags"),
    "wrong type": ("namespace: [a]\n", {}, "kustomization.yaml", "namespace: [a]", "namespace"),
    "twice": ("- b.yaml\n", {"b.yaml": A}, "b.yaml", "name: a", "ConfigMap"),
    "nameless": ("- b.yaml\n", {"b.yaml": config_map("b") + "---\nkind: Role\n"}, "b.yaml", "kind: Role", "metadata"),
    "no target": ("patches:\n- path: p.yaml\n", {"p.yaml": OTHER}, "p.yaml", "name: other", "other"),
    "no target, inline": (f"patches:\n- patch: |\n{indented(OTHER)}", {}, "kustomization.yaml", "name: other", "other"),
    "no such path": (
        f"patches:\n- path: p.yaml\n{TARGET}",
        {"p.yaml": RENAME.replace("gone", "gone/x")},
        "p.yaml",
        "path: /data/gone/x",
        "/data/gone",
    ),
    "no such key, inline": (
        f"patches:\n- patch: |\n{indented('- {op: remove, path: /spec/x}')}{TARGET}",
        {},
        "kustomization.yaml",
        "- {op: remove, path: /spec/x}",
        "/spec/x",
    ),
    "no source": (COPY.format("gone", "data.x", "data.x"), {}, "kustomization.yaml", "name: gone", "gone"),
    "no source field": (
        COPY.format("a", "data.gone", "data.x"),
        {},
        "kustomization.yaml",
        "fieldPath: data.gone",
        "data.gone",
    ),
    "no target field": (
        COPY.format("a", "data.x", "spec.gone"),
        {},
        "kustomization.yaml",
        "fieldPaths: [spec.gone]",
        "spec.gone",
    ),
    "nothing to merge": (
        "configMapGenerator:\n- behavior: merge\n  name: gone\n",
        {},
        "kustomization.yaml",
        "name: gone",
        "gone",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_failed_build_is_placed_at_its_cause(krmkit, name):
    more, files, file, line, word = CASES[name]
    base = {"kustomization.yaml": f"resources:\n- a.yaml\n{more}", "a.yaml": A, **files}
    repository = bootstrap() | {f"base/{path}": text for path, text in base.items()}
    repository |= {"clusters/prod/app.yaml": unit("app", "app"), "app/kustomization.yaml": "resources: [../base]\n"}
    done = check(krmkit, repository)
    assert [error["rule"] for error in done.errors] == ["build/failed"]
    assert done.lines == [(f"base/{file}", line)]
    assert word in done.said


def test_a_patch_that_flux_adds_is_blamed_in_its_kustomization(krmkit):
    patches = [{"patch": "[]", "target": {"kind": "Role"}}, {"patch": OTHER}]
    files = {"clusters/prod/app.yaml": unit("app", "app", patches=patches), "app/a.yaml": A}
    done = check(krmkit, bootstrap() | files | {"app/kustomization.yaml": "resources: [a.yaml]\n"})
    assert done.lines == [
        ("clusters/prod/app.yaml", '- patch: "apiVersion: v1\\nkind: ConfigMap\\nmetadata:\\n  name: other\\n"')
    ]
