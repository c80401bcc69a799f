"""Tells which item of a list became which, so that no comment goes to a neighbour."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any

# How many neighbours on each side a changed scalar is compared with, and how many of its characters.
_NEAR, _COMPARED = 3, 100


def pair_items(old: list[Any], new: list[Any], has_comment: Callable[[int], bool]) -> dict[int, int]:
    """Return the old index of each new item that is an old one, changed or not."""
    pairs: dict[int, int] = {}
    _pair_equal(old, new, pairs)
    for marks in (_name, _fields):
        _pair_unique(old, new, pairs, marks)
    _pair_in_place(old, new, pairs, has_comment)
    return pairs


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(inner)) for key, inner in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else repr(value)


def _pair_equal(old: list[Any], new: list[Any], pairs: dict[int, int]) -> None:
    """Pair equal items. Of several, those at the ends of the list stay where they are."""
    olds, news = list(map(_frozen, old)), list(map(_frozen, new))
    start, old_stop, new_stop = 0, len(old), len(new)
    while start < min(old_stop, new_stop) and olds[start] == news[start]:
        pairs[start] = start
        start += 1
    while start < min(old_stop, new_stop) and olds[old_stop - 1] == news[new_stop - 1]:
        old_stop, new_stop = old_stop - 1, new_stop - 1
        pairs[new_stop] = old_stop
    if old_stop == new_stop:
        pairs.update({index: index for index in range(start, old_stop) if olds[index] == news[index]})
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(start, old_stop)).difference(pairs.values())):
        waiting[olds[index]].append(index)
    for index in range(start, new_stop):
        if index not in pairs and waiting[news[index]]:
            pairs[index] = waiting[news[index]].popleft()


def _name(value: Any) -> Iterable[Hashable]:
    """Return a map's `name`; what stands before the value in `--flag=value` or `image:tag`."""
    if isinstance(value, dict):
        return [_frozen(value["name"])] if "name" in value else []
    if not isinstance(value, str):
        return []
    # The colon of a URL's scheme, or of a registry's port, has a slash after it.
    return re.findall(r"\A[^=]+=|\A[^@]+(?=:[^/@]*+(?:@|\Z))|\A[^@]+(?=@)", value)


def _fields(value: Any) -> Iterable[Hashable]:
    return [(key, _frozen(inner)) for key, inner in value.items()] if isinstance(value, dict) else []


def _differ_in_name(old: Any, new: Any) -> bool:
    return isinstance(old, dict) and isinstance(new, dict) and old.get("name") != new.get("name")


def _pair_unique(
    old: list[Any], new: list[Any], pairs: dict[int, int], marks: Callable[[Any], Iterable[Hashable]]
) -> None:
    """Pair the items that share a mark which no other item has, where their marks do not point apart."""
    holders: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    taken = set(pairs.values())
    for side, values in enumerate((old, new)):
        for index, value in enumerate(values):
            # A name may repeat, as in volume mounts, and still tell the changed items apart.
            if marks is _fields or index not in (pairs if side else taken):
                for mark in marks(value):
                    holders[mark][side].append(index)
    links = {(olds[0], news[0]) for olds, news in holders.values() if len(olds) == len(news) == 1}
    links = {(was, now) for was, now in links if was not in taken and now not in pairs}
    links = {(was, now) for was, now in links if not _differ_in_name(old[was], new[now])}
    olds_linked, news_linked = Counter(was for was, _ in links), Counter(now for _, now in links)
    pairs.update({now: was for was, now in links if olds_linked[was] == news_linked[now] == 1})


def _pair_in_place(old: list[Any], new: list[Any], pairs: dict[int, int], has_comment: Callable[[int], bool]) -> None:
    """Pair what is left by position after the same neighbour. One with a comment must be plainly changed in place."""
    taken = set(pairs.values())
    now = 0
    while now < len(new):
        first_new = now
        first_old = was = pairs[now - 1] + 1 if now else 0
        while now < len(new) and now not in pairs:
            now += 1
        while now > first_new and was < len(old) and was not in taken:
            was += 1
        in_place = was - first_old == now - first_new and was == pairs.get(now, len(old))
        for before, after in zip(range(first_old, was), range(first_new, now), strict=False):
            rivals = old[max(before - _NEAR, first_old) : before] + old[before + 1 : min(before + 1 + _NEAR, was)]
            if not has_comment(before) or (in_place and _is_alike(old[before], new[after], rivals)):
                pairs[after] = before
        now += 1


def _is_alike(old: Any, new: Any, rivals: list[Any]) -> bool:
    """Return whether the new item is `old`, changed. `rivals` are the neighbours of `old` that have changed too."""
    if isinstance(old, dict | list) or isinstance(new, dict | list):
        return not rivals and type(old) is type(new) and not is_another_item(old, new)
    flags = [value.partition("=")[0] for value in (old, new) if isinstance(value, str) and "=" in value]
    if len(flags) == 2 and flags[0] != flags[1]:
        return False
    if not rivals:
        return True
    from difflib import SequenceMatcher

    def likeness(one: Any) -> float:
        return SequenceMatcher(None, str(one)[:_COMPARED], str(new)[:_COMPARED]).ratio()

    own = likeness(old)
    return (own >= 0.5 or not isinstance(new, str)) and all(likeness(rival) <= own for rival in rivals)


def is_another_item(old: Any, new: Any) -> bool:
    """Return whether two maps differ in their `name`, and the second is more than the first renamed."""
    return _differ_in_name(old, new) and (len(old) < 2 or old | {"name": None} != new | {"name": None})
