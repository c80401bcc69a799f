"""Tells what an Argo CD plugin does, where it only runs krmkit, kustomize or sops. No plugin is ever run."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from krm_sdk import KrmError, View
from krmkit.globs import matches_by_segment
from krmkit.model.gap import GapError

from ..checkout import Checkout
from .installation import Plugin, installation_in
from .kustomizations import expand
from .plugin_builds import is_step, steps_file
from .sources import Tool, discovered_tool, elsewhere

_OURS = "krmkit"
_TOOL_OF: dict[str, Tool] = {"kustomize": "kustomize", "sops": "directory"}
# A plugin's whole command, with single spaces between its words.
_KUSTOMIZE = re.compile(
    r"(?:\S*/)?(?:kustomize build|kubectl kustomize)"
    r"(?: (?:\./?|--enable[-_][a-z_-]+|--load[-_]restrictor[= ]\w+|--reorder[= ]\w+))*"
)
_SOPS = re.compile(r"(?:\S*/)?sops (?:-d|--decrypt|decrypt) ([\w./-]+)")


class PluginRun(NamedTuple):
    """What a plugin does in a folder."""

    program: Literal["krmkit", "kustomize", "sops"]
    # kustomize's command line, or the file that sops decrypts.
    argument: str = ""


def plugin_variables(source: View, variables: Mapping[str, str]) -> dict[str, str]:
    """Return a plugin's environment: Argo CD's variables, and those of the source's `plugin.env`."""
    entries = ((entry.get_text("name"), entry.get_text("value") or "") for entry in source.each("plugin", "env"))
    return {**variables, **{f"ARGOCD_ENV_{name}": expand(value, variables) for name, value in entries}}


class Choice(NamedTuple):
    """How a source is built."""

    tool: Tool
    plugin: PluginRun | None = None
    # False if a plugin that is not understood may claim the folder.
    is_sure: bool = True


def choose_tool(
    source: View, named: Tool | None, folder: str | None, variables: Mapping[str, str], checkout: Checkout
) -> Choice:
    """Return the tool that Argo CD, or its plugin, builds a source with. `folder` is None for one from elsewhere."""
    if folder is None:
        if named == "helm" or (source.get("chart") and named != "plugin"):
            return Choice("helm")
        raise elsewhere()
    if named == "plugin":
        plugin: PluginRun | None
        plugin, is_sure = _named_plugin(source, folder, variables, checkout), True
    elif named:
        return Choice(named)
    else:
        plugin, is_sure = _discovered_plugin(folder, variables, checkout)
    tool = _TOOL_OF.get(plugin.program if plugin else "") or discovered_tool(folder, checkout.root)
    return Choice(tool, plugin, is_sure)


def _named_plugin(source: View, folder: str, variables: Mapping[str, str], checkout: Checkout) -> PluginRun:
    """Return what the plugin of a source with a `plugin` block does. Raise GapError if that is not known."""
    if not (name := source.get_str("plugin", "name")):
        run, is_sure = _discovered_plugin(folder, variables, checkout)
        if run and is_sure:
            return run
        raise GapError("a plugin builds it")
    defined = [plugin for plugin in installation_in(checkout).plugins if plugin.name == name]
    fitting = [one for one in defined if not one.spec.get("discover") or _claims(one, folder, checkout) is not False]
    if defined and not fitting:
        problem = f"the plugin {name} has a discover rule that this folder does not match, so Argo CD does not run it"
        raise KrmError(problem, advice="add the file that the rule looks for, or use a plugin without the rule")
    runs = {_run_of(plugin, variables) for plugin in fitting} or {PluginRun("krmkit") if name == _OURS else None}
    if len(runs) > 1 or (run := runs.pop()) is None:
        raise GapError("a plugin builds it")
    return run


def _discovered_plugin(folder: str, variables: Mapping[str, str], checkout: Checkout) -> tuple[PluginRun | None, bool]:
    """Return what a plugin does that claims the folder, or None, and whether that answer is sure."""
    installation = installation_in(checkout)
    claims = [(plugin, _claims(plugin, folder, checkout)) for plugin in installation.plugins]
    runs = {_run_of(plugin, variables) if claim else None for plugin, claim in claims if claim is not False}
    # Argo CD could not apply this file, so our plugin is installed, if not from this repository.
    if any(map(is_step, steps_file(folder, checkout))):
        runs.add(PluginRun("krmkit"))
    if len(runs) == 1 and None not in runs:
        return runs.pop(), True
    return None, not (runs or installation.has_unread_plugin)


def _claims(plugin: Plugin, folder: str, checkout: Checkout) -> bool | None:
    """Return whether a plugin's discover rule matches a folder, or None if a program decides that."""
    rule = plugin.spec.at("discover")
    if not (pattern := rule.get_text("fileName") or rule.get_text("find", "glob")):
        return None if rule.get("find", "command") else False
    files = (os.path.relpath(file, folder) for file in checkout.below(folder))
    is_deep = not rule.get("fileName")
    return any(matches_by_segment(os.path.normpath(pattern), file, globstar=is_deep) for file in files)


def _run_of(plugin: Plugin, variables: Mapping[str, str]) -> PluginRun | None:
    words = [leaf.text for key in ("command", "args") for leaf in plugin.spec.leaves("generate", key)]
    if plugin.spec.get("init", "command"):
        return None
    if re.search(r"(?m)^[^#\n]*\bkrmkit render \.", " ".join(words)):
        return PluginRun("krmkit")
    if len(words) > 2 and re.fullmatch(r"(\S*/)?(ba)?sh( -\w+| pipefail)* -\w*c", " ".join(words[:-1])):
        script = re.sub(r"(?m)^\s*(#.*|set( -\w+| pipefail)+\s*(;|$))", "", words[-1].replace("\\\n", " ")).strip()
        with suppress(ValueError):
            words = [] if "\n" in script else [expand(word, variables) for word in shlex.split(script)]
    command = " ".join(words).removeprefix("exec ")
    if _KUSTOMIZE.fullmatch(command):
        return PluginRun("kustomize", command)
    return PluginRun("sops", found[1]) if (found := _SOPS.fullmatch(command)) else None
