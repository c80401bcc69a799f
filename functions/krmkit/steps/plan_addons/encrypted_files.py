"""Finds the encrypted file that an object came from, since its MAC covers the whole file as it was written."""

from krm_sdk import KubeObject
from krmkit.files import read_objects
from krmkit.sops import has_sops_block, mac_of
from krmkit.steps.engine.step import Step

from .inputs import payload_copy


def documents_of(item: KubeObject, visible: list[KubeObject], step: Step) -> list[KubeObject]:
    """Return copies of all the documents in the object's encrypted file, or none if the file cannot be found."""
    from krmkit.steps.engine.item_sources import ItemSources

    mac = mac_of(item)
    if step.caller.writes_in_place:
        same = (other for other in visible if other.may_contain(mac) and other.get("sops", "mac") == mac)
        return [other.copy(as_new=True) for other in same]
    files = ItemSources(step, whole=True).of(item).holders(mac)
    return read_objects(files[0].name) if files else []


def with_whole_files(
    copies: list[KubeObject], verbatim: dict[KubeObject, str], visible: list[KubeObject], step: Step
) -> list[KubeObject]:
    """Replace copies that make up a whole, unchanged encrypted file by its documents, and add those to `verbatim`."""
    files: dict[str, list[KubeObject]] = {}
    for item in filter(has_sops_block, copies):
        files.setdefault(mac_of(item), []).append(item)
    replacements: dict[KubeObject, list[KubeObject]] = {}
    for mac, items in files.items():
        documents = documents_of(items[0], visible, step)
        if _by_identity(documents) == _by_identity(items):
            replacements |= {item: documents if item is items[0] else [] for item in items}
            verbatim |= dict.fromkeys(documents, mac)
    return [copy for item in copies for copy in replacements.get(item, [item])]


def _by_identity(items: list[KubeObject]) -> dict[object, object]:
    return {item.identity: payload_copy(item).get() for item in items}
