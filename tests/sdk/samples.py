"""Random YAML in every style, and PyYAML as the independent judge of what it means."""

import json
from itertools import count

import yaml

WORDS = ["a", "b1", "name", "é", "日本", "😀x", "x-y", "a.b/c", "two words", "a:b", "10.0.0.0/8", "--f=v"]
TRICKY = [
    *WORDS,
    *["", " ", "yes", "No", "on", "y", "null", "~", "true", "0755", "1e3", "1_000", "0x1F", "1:20", "1.10", "="],
    *["2024-01-02", "<<", "- a", "a: b", "a #b", "#", "*a", "&a", "!t", "[a", "a]", "a,b", "{", "'", '"', "\\", "?"],
    *["---", "...", "%", "@", "`", "|", ">", "a:", " lead", "trail ", "\t", "\x00", "\x7f", "\x85", "\u2028", "\ufeff"],
    *["x\ny", "x\ny\n", "x\n\n", "\nx", " x\ny", "x\n  y\n# z\n", "x\r\ny", "x\n \ny\n", "x\n---\ny\n", "long " * 30],
]


class Loader(yaml.SafeLoader):
    """Anchors may repeat, as they do in what kpt sends."""

    def compose_node(self, parent, index):
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)


def load(text):
    """The value, with nothing shared between an anchor and its aliases."""
    return json.loads(json.dumps(yaml.load(text, Loader)))


def canonical(value):
    """Tells true from 1, which == does not."""
    return json.dumps(value, sort_keys=True)


def random_value(random, depth=2):
    roll = random.random()
    if depth and roll < 0.2:
        return {random.choice(TRICKY): random_value(random, depth - 1) for _ in range(random.randrange(4))}
    if depth and roll < 0.4:
        return [random_value(random, depth - 1) for _ in range(random.randrange(4))]
    return random.choice(TRICKY) if roll < 0.85 else random.choice([None, True, False, 0, -7, 1.5, 1e20])


class Writer:
    def __init__(self, random, *, anchors):
        self.random = random
        self.use_anchors = anchors
        self.anchors = {}
        self.names = count() if anchors == "unique" else None

    def chance(self, probability):
        return self.random.random() < probability

    def document(self):
        indent = self.random.choice([0, 0, 0, 2])
        if self.chance(0.1):
            value = {key: self.json_value(3) for key in self.keys()}
            text = json.dumps(value, indent=self.random.choice([None, 2, 4]), ensure_ascii=False) + "\n"
        else:
            text = self.gap(indent) + " " * indent + self.mapping(indent, 3)
        return text.replace("\n", "\r\n") if self.chance(0.15) else text

    def json_value(self, depth):
        if depth and self.chance(0.3):
            return {key: self.json_value(depth - 1) for key in self.keys(0)}
        if depth and self.chance(0.3):
            return [self.json_value(depth - 1) for _ in range(self.random.randrange(3))]
        return self.random.choice([*WORDS, "x\ny", 1, True, None])

    def keys(self, least=1):
        simple = self.chance(0.7)
        return self.random.sample(list("abcdefg") if simple else WORDS[:9], self.random.randint(least, 4))

    def gap(self, indent):
        lines = ""
        while self.chance(0.15):
            lines += self.random.choice(["", " " * self.random.randint(0, indent + 4) + "# é: c", " " * indent]) + "\n"
        return lines

    def end(self):
        return self.random.choice(["", "", "", " # é: note", "  "]) + "\n"

    def scalar(self):
        word = self.random.choice(WORDS)
        return self.random.choice([word, word, f"'{word}'", f'"{word}\\n{word}"', "1", "true", "null", "!!str 5"])

    def anchored(self, kind, write):
        """`write` gets the anchor's text, which must be unknown to aliases inside it."""
        if not (self.use_anchors and self.chance(0.25)):
            return write("")
        name = f"p{next(self.names)}" if self.names else self.random.choice("pqr")
        self.anchors.pop(name, None)
        text = write(f"&{name} ")
        if name not in self.anchors and f"&{name} " not in text[text.index("&") + 1 :]:
            self.anchors[name] = kind
        return text

    def flow(self, indent, depth):
        if self.anchors and self.chance(0.2):
            return f"*{self.random.choice(sorted(self.anchors))} "
        if not depth or self.chance(0.5):
            return self.anchored("scalar", lambda anchor: anchor + self.scalar())
        is_map = self.chance(0.5)
        return self.anchored("map" if is_map else "list", lambda anchor: anchor + self.brackets(is_map, indent, depth))

    def brackets(self, is_map, indent, depth):
        def space():
            return self.end() + " " * (indent + 2) if spread else self.random.choice(["", " "])

        spread = self.chance(0.3)
        entries = []
        for key in self.keys(0):
            if is_map and self.chance(0.1):
                entries.append(self.random.choice([f"{key}: ", key]))
            elif is_map or self.chance(0.05):
                entries.append(f"{key}: {self.flow(indent, depth - 1)}")
            else:
                entries.append(self.flow(indent, depth - 1))
        body = "".join(("," if number else "") + space() + entry for number, entry in enumerate(entries))
        body += ("," if entries and self.chance(0.1) else "") + space()
        return "{" + body + "}" if is_map else "[" + body + "]"

    def block_scalar(self, indent):
        header = self.random.choice(["|", "|", "|-", "|+", ">", ">-", "|2"])
        lines = ["first", *self.random.choices(["é x", "", "# no comment", "  deeper", "k: v", " "], k=3)]
        lines = lines[: self.random.randint(1, 4)]
        body = "".join((" " * (indent + 2) + line if line else "") + "\n" for line in lines)
        return header + self.end() + body + self.random.choice(["", "", "\n", " " * indent + "# after\n"])

    def value(self, indent, depth, *, dash):
        """What follows a colon or dash at `indent`, to the end of its last line."""
        roll = self.random.random()
        if roll < 0.08:
            return self.end() + self.gap(indent)
        if roll < 0.22:
            return " " + self.anchored("scalar", lambda anchor: anchor + self.block_scalar(indent))
        if roll < 0.26:
            quote = self.random.choice(["", '"', "'"])
            return f" {quote}folded\n{' ' * (indent + 2)}line{quote}{self.end()}"
        if roll < 0.62 or not depth:
            start = self.end() + " " * (indent + 1) if self.chance(0.05) else " "
            return start + self.flow(indent, 2) + self.end() + self.gap(indent)
        is_map = self.chance(0.55)
        write = self.mapping if is_map else self.sequence
        if dash and self.chance(0.8):
            return " " + write(indent + 2, depth - 1)
        inner = indent + self.random.choice([2, 2, 1, 4] + [0, 0, 0] * (not is_map and not dash))

        def below(anchor):
            return (" " + anchor).rstrip() + (" " if anchor else "") + self.end() + self.gap(inner) + " " * inner

        return self.anchored("map" if is_map else "list", lambda anchor: below(anchor) + write(inner, depth - 1))

    def mapping(self, indent, depth):
        entries = []
        maps = sorted(name for name, kind in self.anchors.items() if kind == "map")
        if maps and self.chance(0.4):
            entries.append(f"<<: *{self.random.choice(maps)}{self.end()}")
        for key in self.keys():
            name = self.random.choice([key] * 20 + [f'"{key}"', f"? {key}\n{' ' * indent}"])
            entries.append(f"{name}:{self.value(indent, depth, dash=False)}")
        return (" " * indent).join(entries)

    def sequence(self, indent, depth):
        return (" " * indent).join(f"-{self.value(indent, depth, dash=True)}" for _ in self.keys())


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


def value_at(value, path):
    for key in path:
        value = value[key]
    return value
