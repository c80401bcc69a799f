import re
from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import KrmError, View, parse_documents
from krmkit.encoded import from_base64
from krmkit.kube import ARGO
from krmkit.kube.data_keys import field_of
from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops import is_encrypted
from krmkit.wiring.flux_references import VALUES, flux_references
from krmkit.wiring.known import Known
from krmkit.wiring.reference import text_at

# A variable, or a vault plugin's placeholder.
_FILLED_IN = r"\$\{[^}\n]*\}|<[^<>\n]+>"


@rule("wiring/invalid-values", severity="error")
def invalid_values(cluster: Cluster) -> Found:
    """The values that a release is given as text are not a YAML map.

    kustomize packs a values file into a ConfigMap without reading it, so the fault shows only when the release fails.
    This reads each key that a `valuesFrom` names, and an Application's `helm.values`. Correct the YAML.
    """
    for reference in flux_references(cluster, VALUES):
        holder = cluster.once(Known).declared(reference)
        is_one_value = text_at(reference.holder.item, reference.field.field_path[:-1], "targetPath")
        found = field_of(holder.item, reference.part) if holder else None
        if holder and found and not is_one_value and not is_encrypted(holder.item):
            yield from attempt(_judge(holder, found[0], is_base64=found[1]))
    for resource in cluster.resources:
        if resource.item.is_kind("Application", group=ARGO) and resource.item.may_contain("values"):
            yield from attempt(_in_application(resource))


def _in_application(resource: Resource) -> Found:
    for helm in (*resource.item.find("spec.source.helm"), *resource.item.find("spec.sources.*.helm")):
        if text_at(helm, "values") and not helm.has("valuesObject"):
            yield from _judge(resource, helm.at("values"), is_base64=False)


def _judge(holder: Resource, field: View, *, is_base64: bool) -> Found:
    try:
        field.embedded(base64=is_base64).keys()
    except KrmError as error:
        # A parser's complaint can quote the text, so only its place is shown.
        at = replace(field.location, inner_line=error.results[0].location.inner_line)
        if not _may_be_read(text_at(field), is_base64=is_base64):
            yield Finding(problem="these values are not a YAML map", advice="correct the YAML", at=at, resource=holder)


def _may_be_read(text: str, *, is_base64: bool) -> bool:
    """Return whether Helm may take a text: it reads the first document, and the last of a repeated key."""
    # One that starts a line may stand for any number of lines.
    if re.search(rf"(?m)^ *({_FILLED_IN})", text):
        return True
    try:
        documents = parse_documents(re.sub(_FILLED_IN, "x", from_base64(text).decode() if is_base64 else text))
    except (KrmError, ValueError):
        return False
    # A map with a repeated key parses, and raises only here.
    with suppress(KrmError):
        return not documents or documents[0].is_map()
    return True
