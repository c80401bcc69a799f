"""A k3s server's flags as an Ansible inventory gives them to the role xanmanning.k3s, in `k3s_server`."""

import os
import re
from collections.abc import Iterator

from krm_sdk import KubeObject, Location, View
from krmkit.kube.references import Index
from krmkit.model.gap import GapError
from krmkit.root import Root

from .parts import documents_in, read_part
from .ranges import Ranges, ranges_at
from .readers import Kind, Reader, dns_flags

_FLAGS = "k3s_server"
_VARIABLES = re.compile(r"(.*?)(?:^|/)(?:group|host)_vars/")


def _inventory_files(config: KubeObject) -> Iterator[str]:
    """Yield the YAML files of the inventory, and all of its variables' files, which need no extension."""
    root, found = Root(os.path.dirname(config.source) or os.curdir), _VARIABLES.match(config.source)
    top = (found[1] if found else os.path.dirname(config.source)) or os.curdir
    for folder, folders, names in os.walk(root.absolute(top)) if root.contains(top) else ():
        inner = os.path.relpath(folder, root.absolute(top))
        folders[:] = sorted(name for name in folders if inner != os.curdir or name.endswith("_vars"))
        wanted = (name for name in sorted(names) if re.fullmatch(r"[^.]+|.*\.(ya?ml|json|ini)", name))
        yield from (os.path.normpath(os.path.join(top, inner, name)) for name in wanted)


def _resolved(place: View, config: KubeObject) -> View:
    """Return where the inventory defines the variable that is this place's whole value, or else the place."""
    if not (variable := re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", str(place.get()))):
        return place
    name, found = variable[1], list[View]()
    for path in _inventory_files(config):
        text = read_part(path, config, at := Location(file=path))
        if text.startswith("$ANSIBLE_VAULT") or re.search(rf"\b{name}\s*=", text):
            raise GapError(f"this file may set {name}, and was not read", at, advice="write the value in k3s_server")
        for document in documents_in(text, path, name, at) if name in text else ():
            found += [view for view in document.walk() if view.field_path[-1:] == (name,)]
    if any(other.get() != found[0].get() for other in found):
        raise GapError(f"the inventory gives {name} several values", place, advice="set it once")
    return found[0] if found else place


def _flag(flag: str) -> Reader[list[View]]:
    return lambda config, _: [_resolved(config.at(_FLAGS, flag), config)]


def _ranges(flag: str) -> Reader[Ranges]:
    """Return a reader of a flag's ranges. k3s's defaults are not assumed, since a playbook may add flags."""
    return lambda config, index: ranges_at(_flag(flag)(config, index)[0])


def _kubelets(config: KubeObject, index: Index) -> list[list[View]]:
    return [[*dns_flags(config.at(_FLAGS, "kubelet-arg"))[::-1], *_flag("cluster-dns")(config, index)]]


def _server_flags(config: KubeObject, index: Index) -> list[View]:
    (place,) = _flag("kube-apiserver-arg")(config, index)
    return place.each() if place.is_list() else [place] if place.get() else []


K3S_ROLE = Kind(
    _ranges("cluster-cidr"),
    _ranges("service-cidr"),
    domain=_flag("cluster-domain"),
    kubelets=_kubelets,
    server_flags=_server_flags,
    tool="k3s",
    recognises=lambda item: item.is_map(_FLAGS),
)
