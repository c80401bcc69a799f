"""Write the catalog's metadata and schemas from the config types, and docs/rules from the rules' docstrings."""

import argparse
import json
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from krm_sdk import KubeObject, config_schema
from krmkit.kube import API_GROUP
from krmkit.load.config import RepositorySpec
from krmkit.rules.registry import TOPICS, rule_ids, select_rules
from krmkit.steps.decrypt_sops.keys.policy import Policy
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.declarations import PipelineSpec
from krmkit.steps.engine.registry import API_VERSION, FUNCTIONS, PIPELINE, REPOSITORY, Function

Json = dict[str, Any]

CATALOG = Path(__file__).resolve().parent.parent / "catalog"
RULES = CATALOG.parent / "docs" / "rules"
NOTICE = "Written by `make catalog`; do not edit."
DRAFT = "http://json-schema.org/draft-07/schema#"
DEFINITIONS_API = "config.kubernetes.io/v1alpha1"
# What `make image` builds. No image is published.
IMAGE = "localhost/krmkit/{}"
TAG = "local"


def object_schema(kind: str, spec: Json, description: str) -> Json:
    """A whole config. One in a Pipeline needs no apiVersion or metadata."""
    return {
        "title": kind,
        "description": description,
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string", "enum": [API_VERSION]},
            "kind": {"type": "string", "enum": [kind]},
            "metadata": {"type": "object"},
            "spec": spec,
        },
        "required": ["kind", "spec"] if spec.get("required") else ["kind"],
        "additionalProperties": False,
    }


def function_schema(function: Function) -> Json:
    return object_schema(function.kind, config_schema(implementation_of(function).spec), function.summary)


def steps_file_schema() -> Json:
    """For krmkit.yaml, whose other documents, such as a cluster definition, may be anything."""
    step = {"$ref": "#/definitions/step"}
    spec = config_schema(PipelineSpec)
    spec["properties"]["steps"] |= {"items": step, "minItems": 1}
    kinds = {function.kind: function_schema(function) for function in FUNCTIONS}
    kinds[PIPELINE] = object_schema(PIPELINE, spec, spec["description"])
    by_kind = [{"if": _has("kind", kind), "then": {"$ref": f"#/definitions/{kind}"}} for kind in kinds]
    any_step = {"type": "object", "required": ["kind"], "properties": {"kind": {"enum": [*kinds]}}, "allOf": by_kind}
    settings = config_schema(RepositorySpec)
    repository = object_schema(REPOSITORY, settings, settings["description"])
    ours = {"if": _has("kind", REPOSITORY), "then": repository, "else": step}
    return {"if": _has("apiVersion", API_VERSION), "then": ours, "definitions": {"step": any_step, **kinds}}


def _has(field: str, value: str) -> Json:
    return {"properties": {field: {"const": value}}, "required": [field]}


def as_openapi(schema: Any) -> Any:
    """OpenAPI 3.0 has `nullable` in place of a null type, and no empty `required`."""
    if isinstance(schema, list):
        return [as_openapi(entry) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    null = {"type": "null"}
    if null in schema.get("anyOf", ()):
        others = [choice for choice in schema["anyOf"] if choice != null]
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        schema = (others[0] if len(others) == 1 else {"anyOf": others}) | rest | {"nullable": True}
    return {key: as_openapi(value) for key, value in schema.items() if (key, value) != ("required", [])}


def examples(function: Function) -> list[str]:
    folders = (CATALOG / function.name / "examples").glob("*/")
    return sorted(folder.relative_to(CATALOG.parent).as_posix() for folder in folders if folder.is_dir())


def metadata(function: Function) -> Json:
    return {
        "image": IMAGE.format(function.name),
        "description": function.summary,
        "tags": list(function.tags),
        "sourceURL": f"functions/krmkit/steps/{function.name.replace('-', '_')}",
        "examplePackageURLs": [path for path in examples(function) if (CATALOG.parent / path / "Kptfile").exists()],
    }


def definition(function: Function) -> Json:
    version = {
        "name": API_VERSION.partition("/")[2],
        "idempotent": True,
        "usage": f"catalog/{function.name}/README.md",
        "examples": examples(function),
        "runtime": {"container": {"image": f"{IMAGE.format(function.name)}:{TAG}"}},
        "schema": {"openAPIV3Schema": as_openapi(function_schema(function))},
    }
    return {
        "group": API_GROUP,
        "names": {"kind": function.kind},
        "description": function.summary,
        "publisher": "krmkit",
        "tags": metadata(function)["tags"],
        "versions": [version],
    }


def _resource(kind: str, name: str, spec: Json) -> str:
    return _yaml({"apiVersion": DEFINITIONS_API, "kind": kind, "metadata": {"name": name}, "spec": spec})


def _yaml(value: Json) -> str:
    return f"# {NOTICE} Paths start at the repository's root.\n{KubeObject(value).to_yaml()}"


def _json(schema: Json) -> str:
    return json.dumps({"$schema": DRAFT, "$comment": NOTICE, **schema}, indent=2, ensure_ascii=False) + "\n"


def files() -> Iterator[tuple[str, str]]:
    for function in FUNCTIONS:
        name = function.name
        yield f"{name}/metadata.yaml", _yaml(metadata(function))
        yield f"{name}/definition.yaml", _resource("KRMFunctionDefinition", name, definition(function))
        yield f"{name}/schema.json", _json(function_schema(function))
    yield "catalog.yaml", _resource("Catalog", "krmkit", {"krmFunctions": [definition(row) for row in FUNCTIONS]})
    yield "schema.json", _json(steps_file_schema())
    policy = config_schema(Policy)
    yield "decrypt-sops/policy.schema.json", _json(object_schema("SopsPolicy", policy, policy["description"]))


def rule_pages() -> Iterator[tuple[str, str]]:
    """Yield the name and text of a page for each topic that has rules, and of their index."""
    notice = f"<!-- {NOTICE} The text is that of the docstrings in functions/krmkit/rules. -->"
    index = [f"{notice}\n\n# Rules\n\nA rule's id is `TOPIC/NAME`. [`krmkit check`](../check.md) says how to run them."]
    for topic in filter(rule_ids, TOPICS):
        about = import_module(f"krmkit.rules.{topic}").__doc__
        page = [notice, f"# {topic}", f"{about} The [index](README.md) lists every topic's rules."]
        rows = ["| Rule | Severity | Finds |", "|---|---|---|"]
        for rule in sorted(select_rules([topic]), key=lambda rule: rule.id):
            page += [f"## {rule.id}", rule.page, f"Severity: {rule.severity}."]
            link = f"[`{rule.id}`]({topic}.md#{rule.id.replace('/', '')})"
            rows.append(f"| {link} | {rule.severity} | {rule.summary} |")
        index += [f"## [{topic}]({topic}.md)", f"{about}", "\n".join(rows)]
        yield f"{topic}.md", "\n\n".join(page) + "\n"
    yield "README.md", "\n\n".join(index) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    check = parser.parse_args().check
    wanted = {CATALOG / name: text.encode() for name, text in files()}
    wanted |= {RULES / name: text.encode() for name, text in rule_pages()}
    stale = [path for path, data in wanted.items() if not path.exists() or path.read_bytes() != data]
    if check and stale:
        names = ", ".join(str(path.relative_to(CATALOG.parent)) for path in stale)
        sys.exit(f"Stale: {names}\nRun `make catalog`.")
    for path in stale:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
        print(f"wrote {path.relative_to(CATALOG.parent)}")


if __name__ == "__main__":
    main()
