"""Charts that are installed by hand or by Terraform, and from which a cluster's tree starts."""

import os
import re
from collections.abc import Sequence

from krmkit.kube import ARGO, FLUX_KUSTOMIZE

from .builds import DEFAULT_NAMESPACE
from .chart_units import chart_unit
from .charts.plans import APPS_CHART, Plan, ValuesFile
from .checkout import Checkout, is_shelved, normal_path
from .folders import CHART_FILE
from .planned_units import PlannedUnit

# Such a chart is taken to be installed where its manager is.
_MANAGERS_NAMESPACES = {f"{ARGO}/": "argocd", f"{FLUX_KUSTOMIZE}/": "flux-system"}
_DECLARES = re.compile(r"""(?m)^kind: *["']?(Application|ApplicationSet|Kustomization)\b""")
_WRAPS_APPS = re.compile(rf"[ {{]name:\W+{APPS_CHART}[^\w-]".encode())


def is_chart(folder: str, checkout: Checkout) -> bool:
    return checkout.has_file(normal_path(f"{folder}/{CHART_FILE}")) and not checkout.root.kustomization_in(folder)


def entry_unit(folder: str, files: Sequence[str], checkout: Checkout, lacks_values: str = "") -> PlannedUnit:
    """Return the unit of a chart that is an entry, with these values files."""
    texts = [checkout.unparsed.get(path, "") for path in checkout.below(folder)]
    used = (namespace for group, namespace in _MANAGERS_NAMESPACES.items() if any(group in text for text in texts))
    plan = Plan(folder, "root", next(used, DEFAULT_NAMESPACE), tuple(map(ValuesFile, files)), lacks_values=lacks_values)
    return chart_unit(folder, plan, [], checkout)


def declaring_charts(checkout: Checkout) -> list[str]:
    """Return the charts whose templates declare units or that depend on argocd-apps, without subcharts."""
    templates = [f"/{path}" for path, text in checkout.unparsed.items() if _DECLARES.search(text)]
    folders = dict.fromkeys(
        normal_path(path.rpartition("/templates/")[0]) for path in templates if "/templates/" in path
    )
    charts = (path for path in checkout.searched if os.path.basename(path) == CHART_FILE)
    folders |= {normal_path(os.path.dirname(path)): None for path in charts if _WRAPS_APPS.search(checkout.read(path))}
    return [
        folder
        for folder in folders
        if is_chart(folder, checkout) and not is_shelved(f"{folder}/")
        if not (os.path.dirname(folder).endswith("/charts") and is_chart(folder.rsplit("/", 2)[0], checkout))
    ]
