"""Reads the keys of a Secret or ConfigMap as text."""

from krm_sdk import View
from krmkit.encoded import from_base64
from krmkit.sops import CIPHERTEXT, is_ciphertext


class Unreadable(Exception):
    """Why a file cannot be read. `problem` is a phrase that follows the file's name, and never quotes the content."""

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(f"{problem}; {advice}")
        self.problem, self.advice = problem, advice


def text_of(field: View, encoded: bool) -> str:
    value = field.get(default="")
    if not isinstance(value, str):
        raise Unreadable("is not a string", "give it as text")
    text = decoded(value) if encoded and not is_ciphertext(value) else value
    if CIPHERTEXT in text or is_ciphertext(text):
        raise Unreadable("is still encrypted", "decrypt it first, with a DecryptSops step before this one")
    return text


def decoded(value: str) -> str:
    try:
        return from_base64(value).decode(errors="replace")
    except ValueError:
        raise Unreadable("is not valid base64", "encode it again") from None
