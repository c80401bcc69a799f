"""Refuses documents that are in the wrong place: a step among the manifests, or a mistyped step in a config file."""

from krm_sdk import KrmError, KubeObject
from krmkit.files import STEPS_FILE
from krmkit.steps.engine.declarations import is_step
from krmkit.steps.engine.registry import API_VERSION, FUNCTIONS, PIPELINE

_FUNCTION_ANNOTATIONS = ("config.kubernetes.io/function", "config.k8s.io/function", "config.kubernetes.io/container")


def check_manifest(item: KubeObject) -> None:
    if not item.kind or not item.api_version:
        missing = "apiVersion" if item.kind else "kind"
        raise KrmError(f"not a Kubernetes object: it has no {missing}; move it out, or pass it with -c", item)
    if item.kind == "ResourceList" and item.group == "config.kubernetes.io":
        raise KrmError("render takes plain manifests; send a ResourceList to plain `krmkit`", item)
    if item.kind.endswith("List") and item.has("items") and not item.name:
        raise KrmError("the steps cannot see into this list; give each item its kind, or a document of its own", item)
    if is_step(item) and not item.is_local_config:
        raise KrmError(f"a step among the manifests is never run; move it to {STEPS_FILE} or a -c file", item)


def check_context(document: KubeObject) -> None:
    """Raise KrmError for a document that was meant as a step, and would silently not run."""
    if not document.kind and any(key.lower() in ("kind", "apiversion") for key in document.keys()):
        raise KrmError("this document has no kind; check the spelling of apiVersion and kind", document)
    if _is_for_another_function(document):
        problem = "this is the config of another function, which krmkit does not run"
        raise KrmError(f"{problem}; run that with kustomize or kpt, and remove it here", document)
    ours = document.kind.lower() in (row.kind.lower() for row in FUNCTIONS) or (
        document.kind == PIPELINE and not document.group
    )
    if ours or "krmkit" in document.api_version.lower():
        raise KrmError(f"expected {API_VERSION}", document.at("apiVersion"))


def _is_for_another_function(document: KubeObject) -> bool:
    """kpt's configs have no annotation, since a Kptfile names their function. Their groups are like `fn.kpt.dev`."""
    is_for_kpt = "fn" in document.group.split(".") or (document.kind == "Kptfile" and document.has("pipeline"))
    return is_for_kpt or document.api_version == "builtin" or any(map(document.annotation, _FUNCTION_ANNOTATIONS))
