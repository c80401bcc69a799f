"""The settings of Argo CD that a build may need, and where objects state them."""

import re
from collections.abc import Iterator

from krm_sdk import KubeObject

ANY_FILE = "--load-restrictor LoadRestrictionsNone"
HELM = "--enable-helm"
ALPHA_PLUGINS = "--enable-alpha-plugins"
EXEC = "--enable-exec"
OUTSIDE_LINKS = "reposerver.allow.oob.symlinks"
# What happens without each.
WITHOUT = {
    ANY_FILE: "kustomize refuses this file, which lies outside the kustomization's folder",
    HELM: "kustomize refuses this chart",
    ALPHA_PLUGINS: "kustomize refuses this plugin",
    EXEC: "kustomize does not run this plugin, and what it makes is missing",
    OUTSIDE_LINKS: "this link, which is absolute or leads out of the repository, fails every Application",
}
_KEY = re.compile(r"(?i)kustomize[\\.]*buildOptions")


def has_option(options: str, option: str) -> bool:
    """Return whether kustomize's options have this one, in today's spelling or that of version 3."""
    pattern = r"--load.restrictor\W+(LoadRestrictions)?none" if option == ANY_FILE else rf"{option}\b(?!=false)"
    return re.search(pattern, options.replace("_", "-"), re.IGNORECASE) is not None


def build_options_in(item: KubeObject) -> Iterator[str]:
    """Yield the `kustomize.buildOptions` of argocd-cm, of the operator's ArgoCD object, or of the chart's values."""
    if item.kind == "ConfigMap" and item.name == "argocd-cm":
        yield " ".join(item.get_text("data", key) or "" for key in item.keys("data") if _KEY.match(key))
    elif item.kind in ("ArgoCD", "Application", "HelmRelease", "") and item.may_contain("uildOptions"):
        # The key may be a parameter's name, or lie in values that are a text.
        text = " ".join(f"{leaf.path[-1]} {leaf.text}" for leaf in item.leaves())
        if _KEY.search(text):
            yield text


def versions_in(item: KubeObject) -> Iterator[tuple[int, int]]:
    """Yield the major and minor version of each Argo CD image that the repo-server's Deployment runs."""
    if item.kind == "Deployment" and item.name.endswith("repo-server"):
        for image in item.find("spec.template.spec.containers.*.image"):
            if found := re.search(r"\bargocd:v(\d+)\.(\d+)", image.get_text() or ""):
                yield int(found[1]), int(found[2])
