"""A unified diff in about linear time. difflib's own search is quadratic where lines repeat, as masked ones do."""

from bisect import bisect_left
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

_CONTEXT = 3
# difflib gets only gaps of up to this many pairs of lines.
_SMALL = 2500
_PASSES = 4


class _Matcher(SequenceMatcher[str]):
    """Groups into hunks the lines that `_common` pairs."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._blocks: list[Match] = []
        for a, b in _common(old, new, range(len(old)), range(len(new)), _PASSES):
            if self._blocks and (last := self._blocks[-1]).a + last.size == a and last.b + last.size == b:
                self._blocks[-1] = Match(last.a, last.b, last.size + 1)
            else:
                self._blocks.append(Match(a, b, 1))
        self._blocks.append(Match(len(old), len(new), 0))

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@"
        for operation, old_start, old_end, new_start, new_end in group:
            yield from ((" " if operation == "equal" else "-") + line for line in old[old_start:old_end])
            if operation != "equal":
                yield from ("+" + line for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _common(old: list[str], new: list[str], left: range, right: range, passes: int) -> Iterator[tuple[int, int]]:
    """Yield the places of the lines that both sides have within these ranges, in order."""
    shorter = min(len(left), len(right))
    head = next((n for n in range(shorter) if old[left[n]] != new[right[n]]), shorter)
    tail = next((n for n in range(shorter - head) if old[left[~n]] != new[right[~n]]), shorter - head)
    yield from zip(left[:head], right[:head], strict=True)
    inner_left, inner_right = left[head : len(left) - tail], right[head : len(right) - tail]
    a, b = inner_left.start, inner_right.start
    if 1 < len(inner_left) * len(inner_right) <= _SMALL:
        matcher = SequenceMatcher(None, old[a : inner_left.stop], new[b : inner_right.stop], autojunk=False)
        yield from ((a + i + n, b + j + n) for i, j, size in matcher.get_matching_blocks() for n in range(size))
    elif len(inner_left) * len(inner_right) > _SMALL and passes:
        for i, j in _anchors(old, new, inner_left, inner_right):
            yield from _common(old, new, range(a, i), range(b, j), passes - 1)
            yield i, j
            a, b = i + 1, j + 1
        yield from _common(old, new, range(a, inner_left.stop), range(b, inner_right.stop), passes - 1)
    yield from zip(left[len(left) - tail :], right[len(right) - tail :], strict=True)


def _anchors(old: list[str], new: list[str], left: range, right: range) -> list[tuple[int, int]]:
    """Return the longest ordered run of equal lines. Lines that are as frequent on both sides are tried first."""
    places: dict[str, tuple[list[int], list[int]]] = {}
    for side, (lines, span) in enumerate(((old, left), (new, right))):
        for place in span:
            places.setdefault(lines[place], ([], []))[side].append(place)
    balanced = [both for both in places.values() if len(both[0]) == len(both[1])]
    pairs = sorted(pair for both in balanced or places.values() for pair in zip(*both, strict=False))
    # Patience sorting: each pile's top, and for each pair the one before it.
    tops: list[tuple[int, int]] = []
    before = {}
    for pair in pairs:
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        if pile:
            before[pair] = tops[pile - 1]
        tops[pile : pile + 1] = [pair]
    run = tops[-1:]
    while run and run[-1] in before:
        run.append(before[run[-1]])
    return run[::-1]
