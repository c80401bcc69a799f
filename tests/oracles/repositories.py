"""Generates repositories with one Kustomization, `web`, across the features that decide what Flux builds."""

from types import SimpleNamespace

import yaml

from tests.check.harness import URL, bootstrap, manifest

_VALUES = [
    *("${NAME}", "www.${DOMAIN}", "${LEVEL:=info}", "${EMPTY:-fallback}", "$${KEPT} $HOME", "${COUNT}", "${SWITCH}"),
    *("${DOMAIN%.*} ${NAME^^}", "${TOKEN:0:2}", "one\n${NAME}\n", "${LEVEL:=${NAME}}", "a long text " * 9 + "${NAME}"),
]
_BAD_VALUES = ["${UNSET}", "x${UNSET}", "${NAME#}", "${NAME", "${NAME:=${UNSET}}", "${COLON}"]
_PATTERNS = [
    *("*.md", "# only a comment", "sub/", "/apps/web/b.yaml", "*.yml", "!*.png", ".sops.yaml\n.github/", "/bases/"),
    *("/*\n!/apps/\n!/clusters/\n!/components/", "kustomization.yaml", "[a", "apps/**/c.yml", "/apps/web/**"),
]
_SPARSE = [["apps"], ["./apps/web", "bases", "components"], ["app", "apps"], ["bases"], ["apps/", "bases/base"]]
_TARGET = {"group": "apps", "version": "v1", "kind": "Deployment", "name": "shop"}
_SCALE = [{"op": "add", "path": "/spec/replicas", "value": 3}]
_PAUSE = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"}, "spec": {"paused": True}}
_METADATA = ["transformerAnnotations", "originAnnotations"]
_OLD_FIELDS = {"patchesJson6902": [{"target": _TARGET, "patch": _SCALE}], "patchesStrategicMerge": [_PAUSE]}
# Each is the choices for one field of the folder's kustomization, with its chance.
_KUSTOMIZATION = [
    (0.2, ["namespace: own", "namespace: 12", "namespace: first\nnamespace: last"]),
    (0.2, ["namePrefix: own-", "NamePrefix: own-"]),
    (0.3, ["images: [{name: shop, newTag: 1.20}]", "images: [{name: shop, newName: own, digest: 'sha256:aa', x: 1}]"]),
    (0.2, ["commonAnnotations: {sure: yes, count: 2}", "labels: [{pairs: {tier: 1}, typo: true}]"]),
    (0.2, ["commonMetadata: {labels: {a: b}}", "x-team: &team {team: web}\ncommonLabels: *team", "namspace: lost"]),
    (0.3, ["configMapGenerator: [{name: made, literals: ['a=${NAME}'], extra: 1}]"] * 2
     + ["configMapGenerator: [{name: made, files: [logo.png]}]", "secretGenerator: [{name: made, files: [notes.md]}]"]),
    (0.1, ["buildMetadata: [originAnnotations]", "buildMetadata: [transformerAnnotations]"]),
    (0.1, ["patches: [{path: ../../bases/pause.yaml}]", "patches: [{path: missing.yaml}]"]),
    (0.1, ["generators: [../../bases/ksops.yaml]", "transformers: [../../bases/suffix.yaml]",
           "helmCharts: [{name: shop, repo: 'https://charts.example.com'}]"]),
    (0.1, ["kind: Kustomization", "kind: Component", "apiVersion: kustomize.config.k8s.io/v1beta1"]),
]  # fmt: skip
_SPEC = [
    (0.3, "targetNamespace", ["target"]),
    (0.15, "namePrefix", ["flux-"]),
    (0.15, "nameSuffix", ["-flux"]),
    (0.2, "patches", [[{"patch": yaml.safe_dump(_PAUSE)}], [{"target": _TARGET, "patch": yaml.safe_dump(_SCALE)}]]),
    (0.3, "images", [[{"name": "shop", "newTag": "2"}], [{"name": "shop", "newName": "mirror/shop"}]]),
    (0.25, "components", [["../../components/extra"]] * 3 + [["../../components/none"], ["/components/extra"]]),
    (0.5, "ignoreMissingComponents", [True]),
    (0.2, "buildMetadata", [_METADATA[:1], _METADATA[1:], _METADATA]),
    (0.3, "commonMetadata", [{"labels": {"app": "common"}}, {"annotations": {"note": "${NAME}", "n": "1"}}]),
    (0.1, "path", ["apps/web/", "/apps/web", "./apps/web/sub", "./apps/linked", "./apps/none", "../apps/web"]),
]  # fmt: skip


def generate(random):
    """Return a repository's files and links, and what the oracle needs to build `web` from it."""

    def some(chance, choices):
        return [random.choice(choices)] if random.random() < chance else []

    def field(chance, name, choices):
        return {name: chosen[0]} if (chosen := some(chance, choices)) else {}

    def data():
        return {f"key{n}": value for n, value in enumerate(random.sample(_VALUES, 3) + some(0.04, _BAD_VALUES))}

    def item(kind, name, **fields):
        return manifest("v1", kind, name, None, **fields)

    pod = {"spec": {"containers": [{"name": "shop", "image": "shop:1"}]}}
    opted_out = {"name": "script", random.choice(["labels", "annotations"]): {_SUBSTITUTE: "disabled"}}
    web = {
        "a.yaml": item("ConfigMap", "a", data=data()) + item("Secret", "a", stringData=data()),
        "b.yaml": item("ConfigMap", "", metadata=opted_out, data={"run": "${UNSET} ${"}),
        "shop.yaml": manifest("apps/v1", "Deployment", "shop", None, spec={"template": pod}),
        "sub/c.yml": item("ConfigMap", "", metadata={"name": "c", "labels": {"app": "own"}}, data=data()),
        "d.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "d"}}',
        "notes.md": "Notes.\n",
        "logo.png": "not really\n",
    }
    rare = {
        ".sops.yaml": "creation_rules: []\n",
        ".github/ci.yml": "on: push\n",
        "sub/kustomization.yaml": "resources: [c.yml]\nnameSuffix: -sub\n",
        "list.yaml": yaml.safe_dump(
            {"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(item("Service", "e"))]}
        ),
        "local.yaml": item("ConfigMap", "local"),
        "empty.yaml": "# Nothing yet.\n",
    }
    web |= {name: text for name, text in rare.items() if random.random() < 0.25}
    web |= dict(some(0.1, _ODD_FILES))
    links = dict(
        some(0.4, [("apps/web/link.yaml", "../../bases/base/base.yaml"), ("apps/web/dir", "../../bases/base")])
    )
    if random.random() < 0.55:
        entries = [name for name in web if "/" not in name and name.endswith((".yaml", ".json")) and name[0] != "."]
        entries = [name for name in entries if name != "local.yaml" or random.random() < 0.3]
        entries += ["sub" if "sub/kustomization.yaml" in web else "sub/c.yml", *some(0.4, ["../../bases/base"])]
        entries += [path.removeprefix("apps/web/") for path in links if random.random() < 0.3]
        listed = random.choice([f"resources: {entries}"] * 8 + ["bases: [../../bases/base]", ""])
        lines = [listed, *(line for chance, choices in _KUSTOMIZATION for line in some(chance, choices))]
        web[random.choice(["kustomization.yaml"] * 3 + ["kustomization.yml", "Kustomization"])] = (
            "\n".join(lines) + "\n"
        )

    version = random.choice(["v1"] * 4 + ["v1beta2"])
    spec = {"path": "./apps/web", "sourceRef": {"kind": "GitRepository", "name": "web"}}
    for row in _SPEC:
        spec |= field(*row)
    spec |= dict(some(version != "v1", list(_OLD_FIELDS.items())))
    settings = {
        "NAME": "shop",
        "DOMAIN": "example.com\n",
        "EMPTY": "",
        "COUNT": "010",
        "SWITCH": "yes",
        "COLON": "a: b",
    }
    holders = [
        manifest("v1", "ConfigMap", "settings", data=settings | dict(some(0.05, [("time-zone", "UTC"), ("1ST", "")]))),
        manifest("v1", "Secret", "hidden", data={"TOKEN": "dG9rZW4="}, stringData={"NAME": "hidden"}),
    ]
    sources = random.sample([{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "hidden"}], 2)
    post_builds = [{"substituteFrom": sources}] * 3 + [
        {"substituteFrom": sources, "substitute": {"NAME": "inline"}}
    ] * 2
    post_builds += [{}, {"substituteStrategy": "Always"}, {"substitute": settings | {"TOKEN": "inline"}}]
    spec |= field(0.8, "postBuild", post_builds)
    kustomization = manifest(f"kustomize.toolkit.fluxcd.io/{version}", "Kustomization", "web", spec=spec)

    source = field(0.2, "ignore", _PATTERNS) | field(0.15, "sparseCheckout", _SPARSE)
    tag, gate, is_strict = random.choice(_CONTROLLERS)
    container = {"name": "manager", "image": f"registry.example.com/kustomize-controller:{tag}", "args": gate}
    cluster = [
        *holders,
        kustomization,
        manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "web", spec={"url": URL} | source),
        manifest("apps/v1", "Deployment", "controller", spec={"template": {"spec": {"containers": [container]}}}),
    ]
    files = bootstrap() | _SHARED | {f"apps/web/{name}": text for name, text in web.items()}
    files |= {"clusters/prod/all.yaml": "".join(cluster)}
    files |= {f"{folder}.sourceignore": random.choice(_PATTERNS) for folder in some(0.2, ["", "apps/", "apps/web/"])}
    config_map, secret = map(yaml.safe_load, holders)
    request = {"kustomization": yaml.safe_load(kustomization), "configMaps": [config_map], "secrets": [secret]}
    links["apps/linked"] = "web"
    return SimpleNamespace(files=files, links=links, source=source, request=request | {"strict": is_strict})


_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_GATE = "--feature-gates=StrictPostBuildSubstitutions="
_CONTROLLERS = [("v1.9.0", [], True), ("v1.9.0", [f"{_GATE}false"], False), ("v1.8.2", [], False)]
_CONTROLLERS += [("v1.4.0", [f"{_GATE}true"], True)]
_ODD_FILES = [
    ("values.yaml", "replicas: 2\n"),
    ("broken.yaml", "a: [\n"),
    ("bare.yaml", "kind: ConfigMap\nmetadata: {name: bare}\n"),
    ("config.yaml", manifest("kustomize.config.k8s.io/v1beta1", "Kustomization", "config", None)),
]
_SHARED = {
    ".gitignore": "local.yaml\n",
    "bases/base/kustomization.yaml": "resources: [base.yaml]\n",
    "bases/base/base.yaml": manifest("v1", "ServiceAccount", "base", None),
    "bases/pause.yaml": yaml.safe_dump(_PAUSE),
    "bases/ksops.yaml": manifest("viaduct.ai/v1", "ksops", "secrets", None, files=[]),
    "bases/suffix.yaml": manifest(
        "builtin", "SuffixTransformer", "suffix", None, suffix="-s", fieldSpecs=[{"path": "metadata/name"}]
    ),
    "components/extra/kustomization.yaml": "kind: Component\nresources: [extra.yaml]\ncommonAnnotations: {extra: x}\n",
    "components/extra/extra.yaml": manifest("v1", "ServiceAccount", "extra", None),
}
