"""kustomize's hash of a Secret's content."""

import hashlib

from krm_sdk import KubeObject
from krmkit.sops.formats.json_file import go_string

# kustomize swaps these, so that a hash spells no word.
_LETTERS = str.maketrans("013ae", "ghkmt")


def name_hash(secret: KubeObject) -> str:
    def written(field: str) -> str:
        entries = sorted((str(leaf.path[1]), leaf.text) for leaf in secret.leaves(field) if leaf.path[1:])
        return "{" + ",".join(f"{go_string(key)}:{go_string(text)}" for key, text in entries) + "}"

    # The name is always empty in what kustomize hashes.
    fields = ['"data":' + (written("data") if secret.has("data") else '""'), '"kind":"Secret"', '"name":""']
    fields += ['"stringData":' + written("stringData")] if secret.has("stringData") else []
    fields.append('"type":' + go_string(secret.get_str("type", default="")))
    return hashlib.sha256(f"{{{','.join(fields)}}}".encode()).hexdigest()[:10].translate(_LETTERS)
