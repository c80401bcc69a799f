"""Names a changed KubeadmControlPlaneTemplate by its content, since Cluster API refuses to change one in place."""

from hashlib import sha256

import msgspec

from krm_sdk import KubeObject, View
from krmkit.access.api_servers import TEMPLATE, WRITTEN_ISSUERS
from krmkit.kube.marks import TEMPLATE_NAME, annotation_of, consumer_of, template_name
from krmkit.kube.references import Index
from krmkit.sops import has_sops_block


def rename_templates(templates: list[KubeObject], items: list[KubeObject]) -> set[KubeObject]:
    """Rename each template with its references, and return those that have a name for their content.

    One keeps its name if no ClusterClass in the list refers to it, or if one that does cannot be changed.
    """
    index = Index(items)
    references: dict[object, list[tuple[KubeObject, View]]] = {}
    for owner in index.of_kind("ClusterClass"):
        for reference in (owner.at("spec", "controlPlane", key) for key in ("ref", "templateRef")):
            if reference.get("kind") == TEMPLATE:
                for template in index.referenced_by(owner, TEMPLATE, reference.get_str("name", default="")):
                    references.setdefault(template.identity, []).append((owner, reference))
    renamed = set()
    for template in templates:
        found = references.get(template.identity, [])
        if found and all(_can_change(owner) for owner, _ in found):
            _rename(template)
            for _, reference in found:
                reference.set("name", value=template.name)
            renamed.add(template)
    return renamed


def _can_change(item: KubeObject) -> bool:
    return not has_sops_block(item) and (not item.is_local_config or consumer_of(item) is not None)


def _rename(template: KubeObject) -> None:
    name = template_name(template)
    if annotation_of(template, WRITTEN_ISSUERS):
        digest = sha256(msgspec.json.encode(template.get("spec"), order="sorted")).hexdigest()[:10]
        template.set_annotation(TEMPLATE_NAME, name)
        template.name = f"{name}-{digest}"
    else:
        template.remove_annotation(TEMPLATE_NAME)
        template.name = name
