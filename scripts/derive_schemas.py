"""Derive the schemas of Kubernetes' own kinds from the pinned kube-apiserver. `make schemas` runs it.

Only what validation needs is kept: each field's name, type and allowed values, with one type on each line.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
OUTPUT = REPOSITORY / "functions/krmkit/schemas/kubernetes.json"
EVERY_API = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
# OpenAPI calls the first two strings, though they take numbers too.
SCALARS: dict[str, dict[str, Any]] = {
    "Quantity": {"type": ["string", "number"], "format": "quantity"},
    "IntOrString": {"type": ["string", "integer"]},
    "Time": {"type": "string"},
    "MicroTime": {"type": "string"},
}


def derive(openapi: dict[str, Any]) -> str:
    """Return the file's text, for the server's answer at /openapi/v2."""
    definitions: dict[str, Any] = {}

    def reduced(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            full = node["$ref"].rpartition("/")[2]
            name = ".".join(full.split(".")[-3:])
            if scalar := SCALARS.get(name.rpartition(".")[2]):
                return scalar
            if name not in definitions:
                definitions[name] = {}
                definitions[name] = reduced(openapi["definitions"][full])
            return {"$ref": f"#/definitions/{name}"}
        kept: dict[str, Any] = {key: node[key] for key in ("type", "enum") if key in node}
        kept |= {key: reduced(node[key]) for key in ("items", "additionalProperties") if key in node}
        if node.get("format") == "byte":
            kept["format"] = "base64"
        if "properties" in node:
            # The server discards a manifest's status. A CRD's own schema is large, and is read only where it is used.
            passed_over = ("status", "openAPIV3Schema")
            kept["properties"] = {
                key: {} if key in passed_over else reduced(field) for key, field in node["properties"].items()
            }
        return kept

    kinds = {}
    for path, methods in openapi["paths"].items():
        if "post" in methods and "{name}" not in path:
            kind = methods["post"]["x-kubernetes-group-version-kind"]
            body = methods["post"]["responses"]["200"]["schema"]
            kinds["{group}/{version}/{kind}".format(**kind).lstrip("/")] = reduced(body)

    def lines(table: dict[str, Any]) -> str:
        return ",\n".join(f'"{key}":{json.dumps(table[key], separators=(",", ":"))}' for key in sorted(table))

    version = openapi["info"]["version"]
    return f'{{"version":"{version}",\n"kinds":{{\n{lines(kinds)}\n}},\n"definitions":{{\n{lines(definitions)}\n}}}}\n'


if __name__ == "__main__":
    sys.path.insert(0, str(REPOSITORY))
    with import_module("tests.rigs.apiserver").ApiServer(extra_flags=EVERY_API) as server:
        OUTPUT.write_text(derive(server.request("GET", "/openapi/v2").body))
