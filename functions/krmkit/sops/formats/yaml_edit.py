"""Puts plaintext in the place of ciphertext in a YAML document, and takes its `sops` block out."""

import re
from collections.abc import Callable

from krm_sdk import KrmError, KubeObject, View
from krmkit.encoded import is_utf8

from ..values import TOKEN, Comment, Value, is_comment
from .file import Path
from .yaml_scalars import write_scalar

_FEW_COMMENTS = 50
_LINE = re.compile(r".*\n|.+")
_VALUE = re.compile(rf"""(["']?)({TOKEN})\1([ \t]+#.*?)?(\r?\n)""")
_DASHES = re.compile(r" *(?:- +)*")
_COMMENT = re.compile(rf"#({TOKEN})[ \t]*(\r?\n)")
_SOPS_BLOCK = re.compile(r"(?m)^sops:[ \t]*\r?\n( +).*\n(?:[ \r].*\n|\n)*")


def reveal(document: View, values: dict[Path, Value]) -> None:
    """Edit the document in place. Comments that are items of a list are dropped."""
    document.remove("sops")
    document.update(
        {path: _editable(value, document, path) for path, value in values.items() if not isinstance(value, Comment)}
    )
    comments = [path for path, value in values.items() if isinstance(value, Comment)]
    if len(comments) <= _FEW_COMMENTS:
        for path in reversed(comments):
            document.remove(*path)
        return
    # Each removal parses the document again, so write the outermost lists anew.
    lists = {path[: next(n for n, part in enumerate(path) if isinstance(part, int))] for path in comments}
    pruned = {path: _without_comments(document.get(*path)) for path in lists}
    document.update(dict.fromkeys(lists))
    document.update(pruned)


def _without_comments(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_comments(each) for key, each in value.items()}
    return [_without_comments(each) for each in value if not is_comment(each)] if isinstance(value, list) else value


def _editable(value: Value, document: View, path: Path) -> Value:
    if isinstance(value, str) and not is_utf8(value):
        raise KrmError("this value is not UTF-8 text; encrypt its base64, or use spec.files", document.at(*path))
    # sops keeps every JSON number as a float, and prints a whole one as an integer.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def rewrite_comments(text: str, plaintext: Callable[[str], str | None]) -> str:
    """Each encrypted comment becomes what `plaintext` makes of it, or goes if that is None."""

    def rewritten(line: str) -> str:
        before, mark, rest = line.rpartition("#ENC[")
        found = _COMMENT.fullmatch(mark + rest) if before[-1:] in ("", " ", "\t") else None
        if found is None or (comment := plaintext(found[1])) == found[1]:
            return line
        margin, end = before[: len(before) - len(before.lstrip())], found[2]
        own_line = "" if comment is None else f"{margin}#{_one_line(comment)}{end}"
        # sops too prints a comment that followed a value on the line above.
        return own_line + (before.rstrip() + end if before.strip() else "")

    return "".join(map(rewritten, _LINE.findall(text))) if "#ENC[" in text else text


def _one_line(comment: str) -> str:
    return re.sub("[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", " ", comment)


def substitute(text: str, plaintexts: dict[str, Value], empty: set[str], *, comments: bool) -> str:
    """Works on the text alone, in the layout that sops writes; the caller must parse the result to confirm it.

    `empty` has the last comment of each list that holds nothing else.
    """
    block = _SOPS_BLOCK.search(text)
    if block is None:
        return text
    width = len(block[1])

    def rewritten(line: str) -> str:
        found = _VALUE.search(line) if "ENC[" in line else None
        if found is None or found[2] not in plaintexts:
            return line
        before, value = line[: found.start()], plaintexts[found[2]]
        comment, end = found[3] or "", found[4]
        key = _DASHES.sub("", before, count=1)
        column = len(before) - len(key)
        dash = before.rfind("-", 0, column)
        if isinstance(value, Comment):
            rest = before[:dash] + ("[] " if found[2] in empty else "") + (f"#{_one_line(value)}" if comments else "")
            return rest + end if rest.strip() else ""
        margin = (column + width) // width * width if key else column
        first, newline, rest = write_scalar(value, margin, margin - (column if key else dash)).partition("\n")
        return f"{before}{first}{comment}{newline}{rest}{end}"

    return "".join(map(rewritten, _LINE.findall(text[: block.start()] + text[block.end() :])))


def whole_document(text: str) -> View:
    """One document, even a `kind: List`, which `parse_objects` would unwrap and so lose its `sops` block."""
    return KubeObject({"text": text}).embedded("text")
