"""Seeded random plain files in each format, and alterations of encrypted ones."""

import base64
import json
import re

STRINGS = [
    *["", "plain", "two words", " lead", "trail ", "yes", "No", "null", "~", "true", "007", "1e3", "0x1F", "1_000"],
    *["1:20", "2024-01-02", "a: b", "a #b", "#a", "- a", "-a", "[a]", "{a}", "*a", "&a", "!a", "%a", "@a", "a:", "?"],
    *["it's", '"quoted"', "'single'", "back\\slash", "a\\nb", "tab\there", "é ü", "日本語", "😀", "\u00a0", "<&>"],
    *["a\nb", "a\nb\n", "a\n\nb\n\n", "a \nb", "a\r\nb", "a\n  b\n", "\x01", "\x7f", "\u2028", "---", "${X}", "a;b"],
    *["`", "a=b", "x" * 200, "word " * 40 + "end", "# not\n# a comment\n", "key: ENC[x]"],
]
YAML_SCALARS = [
    *["0", "-7", "0x1F", "0o17", "017", "1_000", "9223372036854775807", "1.0", "-0.5", "1e21", "1e-7", "1234567.5"],
    *["1e6", ".inf", "-.inf", ".nan", "true", "False", "null", "~", "yes", "2024-01-02", "2024-02-30", "1:20"],
    *["2024-01-02T03:04:05.120+02:00", "2024-1-2 3:04:05", "!!binary /w==", "!!str 12", "{}", "[]"],
    "!!binary " + base64.b64encode(bytes(range(128, 256))).decode(),
]
JSON_SCALARS = [0, -7, 2**53 + 1, 10**25, 1.5, 1e21, 1e-7, 1234567.5, True, False, None, {}, []]
KEYS = ["a", "b", "c", "data", "token", "x_unencrypted", "y_secret", "with space", "a:b", "é", "y", "1.5", "app/name"]
NAMES = ["A", "b", "TOKEN", "data", "x_unencrypted", "y_secret", "a.b", "long_name_here"]
COMMENTS = [" note", "tight", " sops:enc", " sops:enc", " a: b # c", " é"]
SELECTORS = [
    {},
    {"unencrypted_suffix": "_secret"},
    {"encrypted_suffix": "_secret"},
    {"encrypted_regex": "^(data|token|TOKEN)$"},
    {"encrypted_regex": r"(?i)^[[:alpha:]]\z|\Qa:b\E|sec"},
    {"unencrypted_regex": "^[ab]$|en"},
    {"encrypted_comment_regex": "sops:enc"},
    {"unencrypted_comment_regex": "^ sops:enc$"},
]


def _comment(random, margin="", mark="#"):
    return [margin + mark + random.choice(COMMENTS)] if random.random() < 0.25 else []


def _yaml_scalar(random):
    if random.random() < 0.4:
        return random.choice(YAML_SCALARS)
    return json.dumps(random.choice(STRINGS), ensure_ascii=False).replace("\x7f", "\\x7f").replace("\u2028", "\\L")


def _yaml_block(random, depth, is_list):
    margin, lines = "  " * depth, []
    for key in random.sample(KEYS, random.randint(1, 6 - depth)):
        lead = margin + ("-" if is_list else json.dumps(key, ensure_ascii=False) + ":")
        lines += _comment(random, margin)
        if depth < 3 and random.random() < 0.3:
            lines += [lead, *_yaml_block(random, depth + 1, random.random() < 0.5)]
        else:
            lines.append(f"{lead} {_yaml_scalar(random)}" + "".join(_comment(random, " ")))
    return lines


def _yaml(random):
    documents = []
    for _ in range(random.choice([1, 1, 2, 3])):
        lines = _yaml_block(random, 0, is_list=False)
        if random.random() < 0.2:
            lines += ["base: &base {token: t, other: 2}", "alias: *base", "merged: {<<: *base, other: 3}"]
        documents.append("\n".join(lines) + "\n")
    return "---\n".join(documents)


def _json_value(random, depth):
    if depth == 0 or (depth < 3 and random.random() < 0.3):
        entries = {key: _json_value(random, depth + 1) for key in random.sample(KEYS, random.randint(2, 6 - depth))}
        return list(entries.values()) if depth and random.random() < 0.5 else entries
    return random.choice(JSON_SCALARS if random.random() < 0.4 else STRINGS)


def _dotenv(random):
    lines = []
    for name in random.sample(NAMES, random.randint(1, 6)):
        lines += [*_comment(random), name + "=" + random.choice(STRINGS).replace("\n", "\\n")]
    return "\n".join(lines) + "\n"


def _ini(random):
    lines = []
    for section in [None, *random.sample(NAMES, random.randint(1, 3))][random.randint(0, 1) :]:
        lines += [*_comment(random, mark=";"), f"[{section}]"] if section else []
        for name in random.sample(NAMES, random.randint(0, 4)):
            value = random.choice(STRINGS)
            quote = '"""' if "\n" in value or "`" in value else random.choice(["", "`", '"'])
            lines += [*_comment(random, mark=random.choice("#;")), f"{name} = {quote}{value}{quote}"]
    return "\n".join(lines) + "\n"


GENERATORS = {
    "yaml": _yaml,
    "json": lambda random: json.dumps(_json_value(random, 0)),
    "dotenv": _dotenv,
    "ini": _ini,
    "binary": lambda random: random.choice([random.randbytes(random.randint(1, 300)), b'{"a": 1}', b"text\r\n"]),
}
SUFFIXES = {"yaml": "yaml", "json": "json", "dotenv": "env", "ini": "ini", "binary": "bin"}
_CIPHERTEXT = re.compile(r"ENC\[[^\]]*\]")


def alter(random, text):
    """One change of the kinds that a merge, a slip or an intruder makes."""
    lines = text.splitlines(keepends=True)
    first, second = random.randrange(len(lines)), random.randrange(len(lines))
    found = _CIPHERTEXT.findall(text)
    one, other = random.choice(found), random.choice(found)
    place = random.randrange(len(text))
    swapped = list(lines)
    swapped[first], swapped[second] = lines[second], lines[first]
    new_type = random.choice(["str", "int", "float", "bool", "comment", "bytes", "time", "other"])
    return random.choice(
        [
            "".join(lines[:first] + lines[first + 1 :]),
            "".join([*lines[:first], lines[first], *lines[first:]]),
            "".join(swapped),
            text.replace(one, other),
            text.replace(one, random.choice(["injected", "", "1"])),
            text.replace(one, re.sub(r"type:\w+", f"type:{new_type}", one)),
            text[:place] + random.choice("Aa0 _") + text[place + 1 :],
            text[:place],
            re.sub(r"(lastmodified\W+)2", r"\g<1>1", text),
            re.sub(r"\b(sops_)?(un)?encrypted_(suffix|regex|comment)", r"\1encrypted_\3", text),
            re.sub(r"(?m)^.*mac_only_encrypted.*\n|^ *[#;].*sops:enc.*\n", "", text, count=1),
        ]
    )
