"""A container's command line: the program that it runs and its flags, whether in words or in a shell script."""

import re
from collections.abc import Collection, Iterator

import msgspec

from krm_sdk import KrmError, View

from .workloads import env_entries, image_name

_FALSE = ("false", "False", "FALSE", "f", "F", "0")
# A one-letter switch takes no value here, so that the script after an inner `sh -c` is read too.
_SCRIPT_FLAG = r"""(?x)
    (?<![^\s"'(])(?:--|-(?=\w[\w=-]))(?P<name>[A-Za-z][\w.-]*)
    (?:(?P<gap>=(?:\\\n)*+|(?:[ \t]|\\\n)++(?![-<>]))
       (?:"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)'|(?P<bare>(?:\$\([^()\n]*\)|[^\s"';&|\\()])+))
    )?"""
_SCRIPT_COMMAND = (
    r"""(?:^|[\n;&|("']|\bexec|\bhyperkube)(?=[ \t]*+(?:\\\n\s*+)?(?:[^\s"';&|]*/)?([\w.-]+)(?:[\s"']|$))"""
)


class Flag(msgspec.Struct, frozen=True):
    """One use of a flag. `word` is the field that holds its value, between `prefix` and `suffix`."""

    # With dashes for underscores, as Kubernetes' programs read it.
    name: str
    value: str | None
    word: View
    prefix: str
    suffix: str = ""
    in_script: bool = False
    # Whether the value is the next word, which a boolean flag never takes.
    is_apart: bool = False

    def set(self, value: str) -> bool:
        """Write the value. The other flags of the same script must be read again afterwards."""
        return self.word.set(value=self.text_with(value))

    def text_with(self, value: str) -> str:
        """Return what `word` would hold if the flag had this value."""
        if self.in_script and not re.fullmatch(r"[\w.,:/=@-]+", value):
            problem = f"--{self.name} is in a shell script, which would misread its value"
            raise KrmError(problem, self.word, advice="move it to args")
        return self.prefix + value + self.suffix


def arguments(container: View) -> list[tuple[View, str]]:
    """Return each word of `command`, then of `args`, as its field and its text."""
    return [(word, word.get_text() or "") for word in (*container.each("command"), *container.each("args"))]


def command_line(container: View) -> list[str]:
    """Return the words of `command`, then of `args`."""
    return ["" if word is None else str(word) for word in (*container.get_list("command"), *container.get_list("args"))]


def introduces_script(word: str) -> bool:
    """Return whether the word is a shell's `-c`, alone or among its other switches."""
    return re.fullmatch("-[eiluvx]*c[eiluvx]*", word) is not None


def scripts(container: View) -> list[tuple[View, str]]:
    """Return the arguments that a shell will read."""
    words = arguments(container)
    return [words[number] for number in range(len(words)) if _is_script(words, number)]


def flags(container: View) -> list[Flag]:
    """Return every flag in order, as `--f=v`, `--f v` or a bare `--f`. The last use of a flag wins."""
    words = arguments(container)
    found: list[Flag] = []
    for number, (word, text) in enumerate(words):
        if _is_script(words, number):
            found += _script_flags(word, text)
            continue
        flag, equals, value = text.partition("=")
        name = flag.lstrip("-").replace("_", "-")
        if not name or not flag.startswith("-") or " " in flag:
            continue
        if equals:
            found.append(Flag(name, value, word, flag + "="))
        elif number + 1 < len(words) and not words[number + 1][1].startswith("-") and not _is_script(words, number + 1):
            found.append(Flag(name, words[number + 1][1], words[number + 1][0], "", is_apart=True))
        else:
            found.append(Flag(name, None, word, flag + "="))
    return found


def kubeadm_flags(extra_args: View) -> list[Flag]:
    """Return the flags of a kubeadm `extraArgs`: a map in its older formats, and a list in the newer."""
    if extra_args.is_list():
        fields = [(entry.get_str("name", default=""), entry.at("value")) for entry in extra_args.each()]
    else:
        fields = [(name, extra_args.at(name)) for name in extra_args.keys()]
    return [Flag(name.replace("_", "-"), field.get_text() or "", field, "") for name, field in fields]


def switch(container: View, name: str) -> bool | None:
    """Return a boolean flag's value, or None if it is not given. It takes a value only after `=`."""
    uses = [flag.is_apart or flag.value not in _FALSE for flag in flags(container) if flag.name == name]
    return uses[-1] if uses else None


def expand_variables(text: str, container: View) -> str:
    """Return the text with each `$(NAME)` filled in that the container gives a literal value."""
    if "$(" not in text:
        return text
    values = {name: entry.get_text("value") for name, entry in env_entries(container).items()}
    return re.sub(r"\$\((\w+)\)", lambda name: name[0] if (value := values.get(name[1])) is None else value, text)


def program_of(container: View, known: Collection[str]) -> str:
    """Return the known program that the container runs, by its command, name or image. Empty if it runs none."""
    return next((name for name in program_names(container) if name in known), "")


def program_names(container: View) -> list[str]:
    """Return the names that a container's program may have: its commands, then its name, then its image's."""
    words = command_line(container)
    names = [*words[:1], *[word for word in words if word.startswith("/")][:2], *words[1:2]]
    for _, script in scripts(container):
        names += re.findall(_SCRIPT_COMMAND, _without_comments(script))
    names += [container.get_str("name", default=""), image_name(container.get_str("image", default=""))]
    return [name.rpartition("/")[2] for name in names if not name.startswith("-")]


def _is_script(words: list[tuple[View, str]], number: int) -> bool:
    """Return whether an argument follows a shell's `-c`, or is several words that are no flag's value."""
    text, before = words[number][1], words[number - 1][1] if number else ""
    if text.startswith("-"):
        return False
    if not re.search(r"\S\s+\S", text):
        return number > 1 and introduces_script(before) and bool(re.fullmatch(r"(.*/)?(ba|d?a)?sh", words[0][1]))
    return introduces_script(before) or not re.fullmatch(r"--[\w.-]+", before)


def _script_flags(word: View, script: str) -> Iterator[Flag]:
    for found in re.finditer(_SCRIPT_FLAG, _without_comments(script)):
        name = found["name"].replace("_", "-")
        if group := next((group for group in ("double", "single", "bare") if found[group] is not None), None):
            start, end = found.span(group)
            yield Flag(name, found[group], word, script[:start], script[end:], True, found["gap"][0] != "=")
        else:
            yield Flag(name, None, word, script[: found.end()] + "=", script[found.end() :].removeprefix("="), True)


def _without_comments(script: str) -> str:
    """Return the script with spaces for its comments, so that every other character keeps its place."""
    return re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), script)
