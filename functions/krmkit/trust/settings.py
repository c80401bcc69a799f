"""The settings that a container's flags, environment and config files give its program."""

import re
from collections.abc import Iterator
from itertools import pairwise

from krm_sdk import View
from krmkit.kube.flags import arguments, expand_variables, flags, scripts
from krmkit.kube.workloads import env_entries

from .roles import API_SERVER, ETCD, LIST_FLAGS, SCHEDULER, Setting

_SCRIPT_ETCD_VARIABLE = re.compile(r"""\bETCD_(\w+)=["']?([^\s"';\\]+)""")
_VARIABLE = re.compile(r'"?\$[{(\w]')
_OPEN_FLAG = re.compile(r"--[\w-]+")
# Flags that name a config file, each with the program that has it. The first can set the others.
CONFIG_FLAGS = {
    "openshift-config": None,
    "egress-selector-config-file": API_SERVER,
    "config": SCHEDULER,
    "config-file": ETCD,
}


def settings_of(container: View, program: str) -> list[Setting]:
    """Return a container's settings. A flag's last use wins; in a script, every use counts, since any may run."""
    given = flags(container)
    last = {flag.name: flag for flag in given if not flag.in_script and flag.name not in LIST_FLAGS}
    found = [
        Setting(flag.name, flag.value or "", flag.word, None if flag.in_script else flag.prefix)
        for flag in (*last.values(), *(flag for flag in given if flag.in_script or flag.name in LIST_FLAGS))
    ]
    for name, entry in env_entries(container).items():
        if name == "KUBECONFIG" or (program == ETCD and name.startswith("ETCD_")):
            value, prefix = (f"$({name})", None) if entry.has("valueFrom") else (entry.get_text("value") or "", "")
            found.append(Setting(_flag_name(name.removeprefix("ETCD_")), value, entry.at("value"), prefix))
    for word, text in scripts(container) if program == ETCD else ():
        found += [Setting(_flag_name(name), value, word, None) for name, value in _SCRIPT_ETCD_VARIABLE.findall(text)]
    return [setting._replace(value=expand_variables(setting.value, container)) for setting in found]


def hidden_settings(container: View, program: str) -> Iterator[View]:
    """Yield the places that may give the program any flag: a variable as a whole argument, or etcd's envFrom."""
    before = ""
    for word, text in arguments(container):
        lines = re.findall(rf"(?<![\w-]){program}[ \t][^\n;&|]*", text.replace("\\\n", " "))
        pairs = [(before, text), *(pair for line in lines for pair in pairwise(line.split()))]
        if any(_VARIABLE.match(argument) and not _OPEN_FLAG.fullmatch(last) for last, argument in pairs):
            yield word
        before = text
    if program == ETCD:
        yield from container.each("envFrom")


def in_config(flag: str, document: View) -> Iterator[Setting]:
    """Yield what a config file sets, under the name of the flag that would do the same."""
    for name, field in _config_fields(flag, document):
        if isinstance(value := field.get(), str):
            yield Setting(name, value, field)


def _config_fields(flag: str, document: View) -> Iterator[tuple[str, View]]:
    if flag == "openshift-config":
        for section in ("apiServerArguments", "extendedArguments"):
            for name in document.keys(section):
                yield from ((name, field) for field in document.each(section, name)[0 if name in LIST_FLAGS else -1 :])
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


def _flag_name(variable: str) -> str:
    return variable.replace("_", "-").lower()
