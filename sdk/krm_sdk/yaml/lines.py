"""Positions in text, with line breaks as libyaml counts them."""

import re
from functools import cache

Splice = tuple[int, int, str]

_BREAKS = "\n\r\x85\u2028\u2029"


@cache
def _patterns(is_ascii: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for a line break and a gap. With non-ASCII breaks they take five times as long to compile."""
    breaks = "\n\r" if is_ascii else _BREAKS
    return re.compile(f"[{breaks}]"), re.compile(f"(?:[ \t{breaks}]++|#[^{breaks}]*+)*+")


def line_end(text: str, position: int) -> int:
    found = _patterns(text.isascii())[0].search(text, position)
    return found.start() if found else len(text)


def next_line(text: str, position: int) -> int:
    end = line_end(text, position)
    return min(end + (2 if text.startswith("\r\n", end) else 1), len(text))


def line_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    for found in _patterns(text.isascii())[0].finditer(text, start, position):
        start = found.end()
    return start


def column(text: str, position: int) -> int:
    return position - line_start(text, position)


def starts_line(text: str, position: int) -> bool:
    """Return whether only a margin precedes the position. It looks no further, as minified JSON is one line."""
    while position and text[position - 1] in " \t":
        position -= 1
    return position == 0 or text[position - 1] in _BREAKS


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def skip_gap(text: str, position: int) -> int:
    """Return the next position that is neither white space nor a comment."""
    found = _patterns(text.isascii())[1].match(text, position)
    return found.end() if found else position


def newline_of(text: str) -> str:
    first = text.find("\n")
    return "\r\n" if first > 0 and text[first - 1] == "\r" else "\n"


def has_unusual_breaks(text: str) -> bool:
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        return True
    return not text.isascii() and any(mark in text for mark in _BREAKS[2:])


def reindent(text: str, by: int) -> str:
    """Shift every line. Block scalars keep their values, since their indentation is relative."""
    if by == 0:
        return text
    unusual = has_unusual_breaks(text)
    if by > 0 and not unusual and text.endswith("\n") and "\n\n" not in text and "\n\r" not in text and text[0] > "\r":
        return " " * by + text.replace("\n", "\n" + " " * by)[:-by]
    if by < 0 and not unusual and text.count(margin := "\n" + " " * -by) == text.count("\n", 0, -1):
        return text[min(-by, indentation(text)) :].replace(margin, "\n")
    start = f"(?<![^{_BREAKS}])" if unusual else "(?m)^"
    if by < 0:
        return re.sub(f"{start} {{1,{-by}}}", "", text)
    return re.sub(f"{start}(?=[^\r\n])", " " * by, text)


def apply_splices(text: str, splices: list[Splice]) -> str:
    pieces = []
    done = 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[done:start], new]
        done = end
    pieces.append(text[done:])
    return "".join(pieces)


def before_comments(text: str, floor: int, start: int, at: int) -> int:
    """Return the start of the comment lines right above the line at `start`, that are indented no further than `at`."""
    while (above := text.rfind("\n", floor, start - 1) + 1) > floor:
        if not text[above : above + at + 1].lstrip(" ").startswith("#"):
            break
        start = above
    return start
