"""Hands encrypted objects to the krmkit plugin of Argo CD.

A MAC covers a whole file as it was encrypted. So the folder gets that file unchanged, and a kustomization that makes
of it the objects that the plan wants. The plugin verifies the file, builds the folder, and decrypts.
"""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.kube.marks import LOCAL_CONFIG
from krmkit.sops import CIPHERTEXT, ENCRYPT_DATA_ONLY, has_sops_block, mac_of
from krmkit.steps.engine.registry import API_VERSION
from krmkit.steps.engine.step import Step

from ..delivery import Delivery
from ..encrypted_files import documents_of
from ..lock import metadata_patch, patch_of
from ..plan import Plan

PLUGIN = "krmkit"


def fill_secrets_folder(
    folder: str, items: list[KubeObject], delivery: Delivery, plan: Plan, step: Step, results: Results
) -> None:
    content: list[KubeObject] = []
    # Each file's documents by its MAC, and the item that each document is to become.
    files: dict[str, list[KubeObject]] = {}
    wanted: dict[KubeObject, KubeObject] = {}
    for item in items:
        with results.collecting():
            _require_deliverable(item, step)
            if not has_sops_block(item):
                content.append(item)
                continue
            mac = mac_of(item)
            if mac not in files:
                files[mac] = documents_of(item, plan.visible, step)
            document = next((doc for doc in files[mac] if doc not in wanted and _body(doc) == _body(item)), None)
            if document is None:
                raise KrmError(
                    "Argo CD verifies this object against its encrypted file, but no file that is within reach has "
                    "the same content; change only its metadata on the way here, and put the rest in the file",
                    item,
                )
            wanted[document] = item
    patches = []
    for mac, documents in files.items():
        content += documents
        delivery.verbatim |= dict.fromkeys(documents, mac)
        for document in documents:
            if document not in wanted:
                patches.append(metadata_patch(document, {}, **{"$patch": "delete"}))
            elif (metadata := wanted[document].get("metadata")) != document.get("metadata"):
                patches.append(patch_of(document, [{"op": "replace", "path": "/metadata", "value": metadata}]))
    if patches:
        delivery.patches[folder] = patches
    annotations = {LOCAL_CONFIG: "true"} if step.caller.writes_in_place else {}
    metadata = {"name": folder.replace("/", "-"), "annotations": annotations}
    steps = step.marked({"apiVersion": API_VERSION, "kind": "DecryptSops", "metadata": metadata})
    steps.path = f"{folder}/krmkit.yaml"
    delivery.folders[folder] = [*content, steps]
    results.info(f"{folder} stays encrypted, and needs Argo CD's plugin {PLUGIN} with a key for it", step.at("backend"))


def _require_deliverable(item: KubeObject, step: Step) -> None:
    from krmkit.sops.objects import find_encrypted

    found = find_encrypted(item)
    if not step.caller.honours_paths:
        problem = "Argo CD needs this object's encrypted file as it is, which one stream cannot hold"
        raise KrmError(problem, item, advice="write the folders with `krmkit render -o`")
    if found and not found.has_block and (found.ciphertexts or found.env):
        raise KrmError(
            f"its values are encrypted, but it has no sops block; write it as a manifest, and {ENCRYPT_DATA_ONLY}", item
        )
    if CIPHERTEXT in str(item.get("metadata")):
        raise KrmError("kustomize cannot build an object whose metadata is encrypted", item, advice=ENCRYPT_DATA_ONLY)


def _body(item: KubeObject) -> dict[str, object]:
    return {key: value for key, value in item.get_map().items() if key != "metadata"}
