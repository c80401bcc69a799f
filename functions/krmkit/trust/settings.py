"""Which program a container runs, and the settings that its flags, environment and config files give it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from krm_sdk import View
from krmkit.kube.flags import arguments, command_line, flags
from krmkit.kube.workloads import image_path

from .roles import API_SERVER, ETCD, FLAGS, SCHEDULER, Setting

_SCRIPT_FLAG = re.compile(r"""(?<![^\s"'])--?([\w-]+)(?:=|[ \t]+(?!-))["']?([^\s"';\\]+)""")
_SCRIPT_ETCD_VARIABLE = re.compile(r"""\bETCD_(\w+)=["']?([^\s"';\\]+)""")
_SCRIPT_PROGRAM = re.compile(rf"(?:^|[\n;&]|\bexec|\bhyperkube)\s*(?:\S*/)?({'|'.join(FLAGS)})\s+(?:\\\s+)?--")
_VARIABLE = re.compile(r'"?\$[{(\w]')
_OPEN_FLAG = re.compile(r"--[\w-]+")
# Flags that name a config file, each with the program that has it. The first can set the others.
CONFIG_FLAGS = {
    "openshift-config": None,
    "egress-selector-config-file": API_SERVER,
    "config": SCHEDULER,
    "config-file": ETCD,
}


def program_of(container: View) -> str:
    """The command says it best. Wrappers and bare entry points leave only the container's name and image."""
    words = command_line(container)
    names = [word.rpartition("/")[2] for word in words[:1] + [word for word in words if word.startswith("/")][:2]]
    names += words[1:2] if names[:1] == ["hyperkube"] else []
    names += [match[1] for word in words if (match := _SCRIPT_PROGRAM.search(word))]
    image = image_path(container.get_str("image", default="")).rpartition("/")[2]
    names += [container.get_str("name", default=""), re.sub(r"-(amd64|arm64)$", "", image)]
    return next((name for name in names if name in FLAGS), "")


def settings_of(container: View, program: str) -> list[Setting]:
    variables = {entry.get_str("name", default=""): entry for entry in container.each("env")}

    def expanded(text: str) -> str:
        def value(match: re.Match[str]) -> str:
            return variables[match[1]].get_str("value", default=match[0]) if match[1] in variables else match[0]

        return re.sub(r"\$\((\w+)\)", value, text)

    # The last use of a flag wins.
    given = {
        _spelt(flag.name): Setting(_spelt(flag.name), expanded(flag.value or ""), flag.word, flag.prefix)
        for flag in flags(container)
    }
    found = list(given.values())
    for name, entry in variables.items():
        if name == "KUBECONFIG" or (program == ETCD and name.startswith("ETCD_")):
            value = f"$({name})" if entry.has("valueFrom") else expanded(str(entry.get("value", default="")))
            prefix = None if entry.has("valueFrom") else ""
            found.append(Setting(_spelt(name.removeprefix("ETCD_")), value, entry.at("value"), prefix))
    for word, text in arguments(container):
        if not text.startswith("-") and len(text.split(maxsplit=1)) > 1:
            pairs = _SCRIPT_FLAG.findall(text.replace("\\\n", ""))
            pairs += _SCRIPT_ETCD_VARIABLE.findall(text) if program == ETCD else []
            found += [Setting(_spelt(name), expanded(value), word, None) for name, value in pairs]
    return found


def hidden_settings(container: View, program: str) -> Iterator[View]:
    """Places from which the program may get any flag: a variable that is a whole argument, or etcd's envFrom."""
    before = ""
    for word, text in arguments(container):
        lines = re.findall(rf"(?<![\w-]){program}[ \t][^\n;&|]*", text.replace("\\\n", " "))
        pairs = [(before, text), *(pair for line in lines for pair in pairwise(line.split()))]
        if any(_VARIABLE.match(each) and not _OPEN_FLAG.fullmatch(last) for last, each in pairs):
            yield word
        before = text
    if program == ETCD:
        yield from container.each("envFrom")


def in_config(flag: str, document: View) -> Iterator[Setting]:
    """What a config file sets, under the name of the flag that would do the same."""
    for name, field in _config_fields(flag, document):
        if isinstance(value := field.get(), str):
            yield Setting(name, value, field)


def _config_fields(flag: str, document: View) -> Iterator[tuple[str, View]]:
    if flag == "openshift-config":
        for section in ("apiServerArguments", "extendedArguments"):
            for name in document.keys(section):
                yield from ((name, field) for field in document.each(section, name)[-1:])
        yield "client-ca-file", document.at("servingInfo", "clientCA")
    elif flag == "egress-selector-config-file":
        for selection in document.each("egressSelections"):
            tls = selection.at("connection", "transport", "tcp", "tlsConfig")
            yield "egress-selector-client-cert", tls.at("clientCert")
            yield "egress-selector-ca-bundle", tls.at("caBundle")
    elif flag == "config":
        yield "kubeconfig", document.at("clientConnection", "kubeconfig")
    else:
        for prefix, section in (("", "client-transport-security"), ("peer-", "peer-transport-security")):
            yield from ((prefix + name, document.at(section, name)) for name in document.keys(section))


def _spelt(name: str) -> str:
    """Kubernetes' programs read an underscore in a flag as a dash."""
    return name.replace("_", "-").lower()
