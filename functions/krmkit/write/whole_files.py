"""Refuses to write a file that would lose a part of its source, or that sops could no longer open."""

from collections.abc import Set

from krm_sdk import KrmError, KubeObject, Location, decode_text, dump_objects, parse_objects
from krmkit.load.lists import parts_beside_items
from krmkit.sops import CIPHERTEXT, ENCRYPT_DATA_ONLY, has_sops_block, mac_of
from krmkit.steps.engine.outcome import Outcome
from krmkit.steps.inputs import Inputs


def require_rewritable(data: bytes, source: str) -> None:
    """Raise KrmError if writing the file's objects back would drop anything else that it holds."""
    advice = "write to another folder, or give each object a document of its own"
    for part in parts_beside_items(data, source):
        raise KrmError(f"a step changes this file, and writing it in place would lose this part; {advice}", part)
    if dump_objects(parse_objects(data)).count("#") < decode_text(data).count("#"):
        problem = "a step changes this file, and writing it in place would lose a comment outside its objects"
        raise KrmError(f"{problem}; {advice}", Location(file=source))


def require_one_data_key(name: str, items: list[KubeObject]) -> None:
    """Raise KrmError if the file would join an encrypted source with another: sops takes one key for a whole file."""
    if len({item.source for item in items}) > 1 and (sealed := next(filter(has_sops_block, items), None)):
        for item in items:
            if item.source != sealed.source and not (has_sops_block(item) and mac_of(item) == mac_of(sealed)):
                problem = f"{name} would join this object with the encrypted {sealed.location}, which sops then refuses"
                raise KrmError(f"{problem}; rename one of their files", item)


def refuse_keyless_items(outcome: Outcome, inputs: Inputs, untouched: Set[KubeObject] = frozenset()) -> None:
    """Report the items of an encrypted List that are still encrypted. `untouched` stay in their file as they are."""
    for original in inputs.in_encrypted_lists:
        item = outcome.working_copies.get(original)
        if item and item.may_contain(CIPHERTEXT) and original not in untouched and not original.is_local_config:
            problem = "this is an item of an encrypted List, and nothing can decrypt it without the List's sops block"
            outcome.results.error(f"{problem}; make it a document of its own, and {ENCRYPT_DATA_ONLY}", original)
