"""The API server's rules for names, keys, labels, quantities and schedules, by the `format` that stands for each."""

import re
from collections.abc import Callable
from typing import NamedTuple

from krmkit.encoded import from_base64
from krmkit.kube.labels import is_label_key, is_label_value
from krmkit.kube.names import is_label, is_subdomain

_QUANTITY = r"[-+]?[0-9]*+\.?[0-9]*+([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?"
_DURATION = r"[-+]?(0|([0-9.]++([nuµμm]?s|m|h))++)"
_NAMED_SCHEDULE = f"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every {_DURATION})"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# The first and the last value of each field of a schedule, and the names of its values.
_SCHEDULE = ((0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, _MONTHS), (0, 6, _DAYS))


class Format(NamedTuple):
    accepts: Callable[[str], object]
    # What a text of this format is called, and how to write one.
    noun: str
    advice: str
    is_name: bool = True


def _is_schedule(text: str) -> bool:
    text = re.sub(r"^(CRON_)?TZ=\S* +", "", text)
    if text.startswith("@"):
        return re.fullmatch(_NAMED_SCHEDULE, text) is not None
    fields = text.lower().split()
    return len(fields) == len(_SCHEDULE) and all(
        _is_range(part, *limits)
        for field, limits in zip(fields, _SCHEDULE, strict=True)
        for part in filter(None, field.split(","))
    )


def _is_range(text: str, first: int, last: int, names: tuple[str, ...]) -> bool:
    found = re.fullmatch(r"(?:[*?](?:-[^/]*)?|(\+?\w{1,18})(?:-(\+?\w{1,18}))?)(?:/\+?0*[1-9]\d*)?", text, re.ASCII)
    if found is None:
        return False
    words = [word.removeprefix("+") for word in found.groups() if word]
    ends = [first + names.index(word) if word in names else int(word) if word.isdigit() else -1 for word in words]
    return ends == sorted(ends) and all(first <= end <= last for end in ends)


def _is_base64(text: str) -> bool:
    try:
        from_base64(text)
    except ValueError:
        return False
    return True


def _is_port_name(text: str) -> bool:
    return is_label(text, 15) and "--" not in text and re.search("[a-z]", text) is not None


def _or_empty(accepts: Callable[[str], object]) -> Callable[[str], object]:
    """The server takes an empty text for a field that is not set."""
    return lambda text: not text or accepts(text)


def _dotted_name(limit: int) -> Format:
    advice = f"use up to {limit} lower-case letters, digits, '-' and '.', with a letter or digit at each end"
    return Format(_or_empty(lambda text: len(text) <= limit and is_subdomain(text)), "name", advice)


_LABEL = "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_KEY = f"{_LABEL}, after any prefix such as example.com/"

FORMATS = {
    "name": _dotted_name(253),
    "cron-job-name": _dotted_name(52),
    "short-name": Format(
        _or_empty(is_label), "name", "use up to 63 lower-case letters, digits and '-', with no '-' at either end"
    ),
    "any-name": Format(lambda text: not re.search(r"[/%]|^\.\.?\Z", text), "name", "leave out '/' and '%'"),
    "port-name": Format(
        _or_empty(_is_port_name),
        "port name",
        "use up to 15 lower-case letters, digits and '-', or a number without quotes where the field takes one",
    ),
    "host": Format(
        _or_empty(lambda text: is_subdomain(text.removeprefix("*."))),
        "host name",
        "write it in lower case, with no scheme, port or path",
    ),
    "variable-name": Format(
        lambda text: re.fullmatch("[ -<>-~]*", text), "variable name", "use printable ASCII, without '='"
    ),
    "data-key": Format(
        lambda text: re.fullmatch(r"(?!\.\.|\.\Z)[-.\w]{1,253}", text, re.ASCII),
        "key",
        "use up to 253 letters, digits, '-', '_' and '.'",
    ),
    "label-key": Format(is_label_key, "label key", _KEY),
    "label-value": Format(is_label_value, "label value", _LABEL),
    "annotation-key": Format(lambda text: is_label_key(text.lower()), "annotation key", _KEY),
    "quantity": Format(
        lambda text: text and re.fullmatch(_QUANTITY, text.strip()),
        "quantity",
        "write a number with a suffix such as m, M, Mi or Gi, as in 250m or 512Mi",
        is_name=False,
    ),
    "schedule": Format(
        _is_schedule,
        "cron schedule",
        "write minute, hour, day, month and weekday (0 to 6), as in 0 */4 * * *",
        is_name=False,
    ),
    "go-duration": Format(
        lambda text: re.fullmatch(r"(\d++(\.\d++)?(ms|s|m|h))++", text),
        "duration",
        "write a number with ms, s, m or h, as in 1h30m",
        is_name=False,
    ),
    "base64": Format(_is_base64, "base64 text", "encode it, or in a Secret use stringData", is_name=False),
}
