"""The fields that are known to take only a string, without a schema."""

import re

from .key_path import KeyPath
from .workloads import WORKLOAD_KINDS

# The paths at which the API server takes only a string, with `*` for the last key and for each list position.
_ANYWHERE = r"metadata\.(labels|annotations)\.\*"
_IN_PODS = r"spec\.(.*\.)?(env\.\*\.value|(args|command|nodeSelector|matchLabels|labels|annotations)\.\*)"
_BY_KIND = {
    "ConfigMap": r"data\.\*",
    "Secret": r"stringData\.\*",
    "Kustomization": r"spec\.postBuild\.substitute\.\*",
    "HelmRelease": r"spec\.chart\.spec\.version",
    **dict.fromkeys(WORKLOAD_KINDS, _IN_PODS),
}


def takes_string(kind: str, path: KeyPath) -> bool:
    keys = ["*" if isinstance(key, int) else key for key in path]
    pattern = "|".join(filter(None, [_ANYWHERE, _BY_KIND.get(kind)]))
    return any(re.fullmatch(pattern, ".".join(one)) for one in (keys, [*keys[:-1], "*"]))
