"""The version and settings of Flux's kustomize-controller, from its Deployment or from a FluxInstance."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View

from .flags import command_line
from .workloads import containers, image_is

SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_CONTROLLER = "kustomize-controller"
# kustomize-controller 1.N ships with Flux 2.N.
_STRICT_SINCE = 9
_COMMENT_SELECTORS_SINCE = 10
_TRUE = ("1", "t", "true")


class Controller(NamedTuple):
    # The lowest and the highest N of the Flux 2.N that it may be.
    releases: tuple[int, float]
    # A text that holds its arguments, and whether that has them all.
    arguments: str
    has_all_arguments: bool

    def switch(self, name: str) -> bool | None:
        """Return the last value of a feature gate, or of a flag that is named with its dashes. None if it is unset."""
        values = re.findall(rf"(?<![\w-]){name}(?![\w-])(?:=(\w+))?", self.arguments)
        return (values[-1] or "true").lower() in _TRUE if values else None

    @property
    def is_strict(self) -> bool | None:
        """Whether an unset variable fails a Kustomization. None if that is not known."""
        if (gate := self.switch("StrictPostBuildSubstitutions")) is not None:
            return gate
        if "${" in self.arguments or self.releases[0] < _STRICT_SINCE <= self.releases[1]:
            return None
        return self.releases[0] >= _STRICT_SINCE

    @property
    def opens_comment_selectors(self) -> bool | None:
        """Whether it decrypts an object whose encrypted values sops chose by comments. None if that is not known."""
        lowest, highest = (release >= _COMMENT_SELECTORS_SINCE for release in self.releases)
        return lowest if lowest == highest else None


def is_substituted(item: KubeObject) -> bool:
    return "disabled" not in (item.label(SUBSTITUTE), item.annotation(SUBSTITUTE))


def controllers_among(items: Iterable[KubeObject]) -> list[Controller]:
    """Return each kustomize-controller that these objects install. A sharded Flux has several."""
    found: list[Controller] = []
    for item in items:
        with suppress(KrmError):
            found += _controllers_of(item)
    return found


def _controllers_of(item: KubeObject) -> Iterator[Controller]:
    if item.kind == "Deployment" and item.may_contain(_CONTROLLER):
        for container in containers(item.at("spec", "template", "spec"), init=False):
            if image_is(image := container.get_str("image", default=""), _CONTROLLER):
                tag = re.search(r":v([01])\.(\d+)\.\d", image.partition("@")[0])
                arguments, release = " ".join(command_line(container)), int(tag[1]) * int(tag[2]) if tag else None
                releases = (0, float("inf")) if release is None else (release, release)
                yield Controller(releases, arguments, "${" not in arguments and "$(" not in arguments)
    elif item.kind == "FluxInstance":
        yield _of_instance(item.at("spec"))
    elif item.kind == "HelmRelease" and item.may_contain("instance") and item.has("spec", "values", "instance"):
        instance = item.at("spec", "values", "instance")
        if instance.has("distribution") or instance.has("sync"):
            yield _of_instance(instance)


def _of_instance(spec: View) -> Controller:
    """Read a FluxInstance. Its version is a range, of which the operator installs the newest that it knows."""
    version = spec.get_text("distribution", "version") or ""
    pinned = re.fullmatch(r"[~=]?v?2\.(\d+)(\.[\w*]+)?", version)
    lowest = pinned or re.fullmatch(r"(?:>=?|\^) *v?2\.(\d+)[\w.*]*", version)
    releases = (int(lowest[1]) if lowest else 0, int(pinned[1]) if pinned else float("inf"))
    patches = [one for one in spec.each("kustomize", "patches") if _may_target_controller(one)]
    text = "\n".join(patch.get_text("patch") or "" for patch in patches)
    return Controller(releases, re.sub(r"(?m)(^|\s)#.*", "", text), has_all_arguments=False)


def _may_target_controller(patch: View) -> bool:
    others = re.search(r"-controller|-watcher", name := patch.get_text("target", "name") or "")
    return not others or "kustomize" in name or ".*" in name
