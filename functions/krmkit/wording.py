"""How messages list things."""

from collections.abc import Iterable


def listing(things: Iterable[object], most: int = 5) -> str:
    texts = [str(thing) for thing in things]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
