"""What Argo CD asks Helm to render for an Application's source."""

import os
import re
from collections.abc import Iterator, Mapping

from krm_sdk import KrmError, View
from krmkit.globs import matches_by_segment
from krmkit.helm.values import parse_set_path
from krmkit.model.resource import GivenValues, Resource

from ..builds import RemoteChart
from ..charts.plans import Plan, ValuesFile, is_values, yaml_of
from ..checkout import Checkout, normal_path
from .kustomizations import expand

# helm-secrets names its file last: `secrets://FILE`, `secrets+age-import://KEY?FILE`, or `secrets://?OPTIONAL`.
_HELM_SECRETS = re.compile(r"secrets(?:\+(?:age|gpg)-import[\w-]*)?://(?:[^?]*\?)?(?:sops!|(?!\w+!))(.*)")
_COMMIT = "ARGOCD_APP_REVISION"


def helm_plan(
    source: View,
    folder: str | None,
    refs: Mapping[str, str],
    variables: Mapping[str, str],
    declaration: Resource,
    checkout: Checkout,
) -> tuple[Plan, list[GivenValues]]:
    """Return a source's plan, and the fields with its values.

    `folder` is None for a chart from elsewhere, and `refs` has the folder at which each `$NAME` starts.
    Under the empty name is the one at which an absolute path starts.
    """
    helm, application, unknown = source.at("helm"), declaration.item, list[str]()
    files = list(_values_files(helm, folder, refs, variables, checkout, unknown))
    is_text = not helm.is_map("valuesObject") and helm.get_str("values", default="").strip()
    inline = helm.embedded("values") if is_text else helm.at("valuesObject")
    texts = [helm.get_str("values", default="") if is_text else yaml_of(inline)] if is_values(inline) else []
    unknown += [] if texts else ["its values are not a YAML map"]
    values = [GivenValues(declaration, inline)] if texts else []
    flags = [f"--kube-version={version}"] if (version := helm.get_text("kubeVersion")) else []
    flags += [f"--api-versions={version}" for version in helm.get_list("apiVersions")]
    for entry in helm.each("parameters"):
        key, text = entry.get_str("name", default=""), entry.get_text("value") or ""
        unknown += ["a parameter holds the commit"] * (_COMMIT in text)
        text = expand(text, variables)
        text = text if text.startswith("{") and text.endswith("}") else re.sub(r"(?<!\\),", r"\\,", text)
        flags.append(f"--set{'-string' * entry.get_bool('forceString', default=False)}={key}={text}")
        values.append(GivenValues(declaration, entry.at("value"), parse_set_path(key)))
    plan = Plan(
        folder or _remote(source),
        helm.get_str("releaseName") or application.name,
        helm.get_str("namespace") or application.get_str("spec", "destination", "namespace") or "default",
        tuple(file for file in files if file.is_in_chart or not file.is_optional or checkout.root.has(file.path)),
        tuple(texts),
        tuple(flags),
        next(iter(unknown), ""),
        includes_crds=not helm.get_bool("skipCrds"),
        validates=not helm.get_bool("skipSchemaValidation"),
    )
    # A source that is merged with an override file is no field of the Application.
    return plan, values if source.location.file == application.source else []


def _remote(source: View) -> RemoteChart | None:
    url, name = source.get_str("repoURL", default="").rstrip("/"), source.get_str("chart")
    version = source.get_text("targetRevision") or ""
    if url.startswith("oci://"):
        # This kind of source names the whole artifact in its URL.
        repository, _, name = url.rpartition("/")
        return RemoteChart(repository, name, version) if normal_path(source.get_str("path")) == os.curdir else None
    return RemoteChart(url if "://" in url else f"oci://{url}", name, version) if name else None


def _values_files(
    helm: View,
    folder: str | None,
    refs: Mapping[str, str],
    variables: Mapping[str, str],
    checkout: Checkout,
    unknown: list[str],
) -> Iterator[ValuesFile]:
    """Yield the files of `valueFiles` and `fileParameters`. Add to `unknown` why any is left out."""

    def locate(written: str) -> ValuesFile | None:
        secret = _HELM_SECRETS.fullmatch(written)
        first, _, rest = (written := secret[1] if secret else written).partition("/")
        if first in refs and (first or folder):
            return ValuesFile(normal_path(f"{refs[first]}/{expand(rest, variables)}"))
        if "://" in written or (written.startswith("$") and not written.lstrip("${").startswith("ARGOCD_")):
            unknown.append("a values file is not in this repository")
            return None
        path = expand(written, variables)
        return ValuesFile(normal_path(path if path.startswith("/") else f"{folder or '.'}/{path}"), not folder)

    is_optional = helm.get_bool("ignoreMissingValueFiles", default=False)
    located = [(entry, file) for entry in helm.each("valueFiles") if (file := locate(entry.get_text() or ""))]
    named = {file.path for _, file in located}
    for entry, file in located:
        if "{{" in file.path or (file.is_in_chart and set(file.path) & set("*?[")):
            unknown.append("the name of a values file is not known")
        elif set(file.path) & set("*?["):
            found = [path for path in checkout.files if matches_by_segment(file.path, path, globstar=True)]
            if not (found or is_optional):
                raise KrmError("no values file matches this", entry, advice="correct it, or remove it")
            yield from (ValuesFile(path) for path in found if path not in named)
            named.update(found)
        else:
            yield file._replace(is_optional=is_optional or "://?" in entry.get_str(default=""))
    for entry in helm.each("fileParameters"):
        # Helm would take what follows a comma or an equals sign for another file to read.
        if set(name := entry.get_str("name", default="")) & set(",="):
            unknown.append("a file parameter's name has a comma or an equals sign")
        elif name and (single := locate(entry.get_str("path", default=""))):
            yield single._replace(name=name)
