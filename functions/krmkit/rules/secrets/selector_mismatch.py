from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops import is_ciphertext
from krmkit.sops.formats.file import keys_of
from krmkit.sops.scan import ToDecrypt, to_decrypt
from krmkit.sops.selector import Selector, selectors_in


@rule("secrets/selector-mismatch", severity="error")
def selector_mismatch(cluster: Cluster) -> Found:
    """After the build, an object's `sops` block no longer says which of its values are encrypted.

    sops decrypts just the values that the block's selector covers, such as its `encrypted_regex`. It fails on a clear
    value among them, as after a plain patch of an encrypted Secret, and leaves ciphertext outside them as it is.
    Set the value with `sops edit`, and select by key.
    """
    for one in cluster.once(to_decrypt):
        yield from attempt(_judge(one)) if one.found.has_block and not one.is_only_from_patches else ()


def _judge(one: ToDecrypt) -> Found:
    item, origin = one.found.item, one.files_of(one.found.mac) or "its file"
    selector, *others = selectors_in(item.get_map("sops")) or [Selector()]
    if others:
        problem = f"its sops block joins {others[0].name} and {selector.name}, from {origin} and another file"
        advice = one.advice("keep all its encrypted values in one file")
        yield Finding(problem=f"{problem}, so nothing can decrypt it", advice=advice, at=item.at("sops").location)
        return
    # Helm keeps comments, and kustomize drops them. What Flux does with them is another rule's.
    has_comments = selector.reads_comments and any(view.line_comment() or view.head_comment() for view in item.walk())
    if has_comments or (selector.reads_comments and one.is_built_by_flux):
        return
    for leaf in item.leaves():
        if leaf.path[0] == "sops" or leaf.value in ("", None):
            continue
        is_covered = selector.encrypts(() if selector.reads_comments else keys_of(leaf.path))
        if is_covered and not is_ciphertext(leaf.value):
            problem = f"this value is clear, though the {selector.name} from {origin} covers it, so decrypting fails"
            advice = one.advice("set it with `sops edit` instead of a patch")
            yield Finding(problem=problem, advice=advice, at=item.at(*leaf.path).location)
        elif not is_covered and is_ciphertext(leaf.value):
            problem = f"the {selector.name} from {origin} no longer covers this value, so it would stay encrypted"
            advice = one.advice("select by key, as with encrypted_regex")
            yield Finding(problem=problem, advice=advice, at=item.at(*leaf.path).location)
