"""Tells a value from a text that stands for one."""

import re

from krmkit.sops import is_ciphertext

# A Go template, argocd-vault-plugin's <path:...> and <key>, and a reference of vals.
_FILLED_BY_A_PLUGIN = r"\{\{|<[^<>\n]++>|^ref\+\w++://"
# A variable of Flux or a shell, or one of kustomize's `vars`.
_VARIABLE = r"\$[{(]|\$ARGOCD_"


def is_placeholder(value: object, *, may_hold_variables: bool) -> bool:
    """Return whether something replaces this value before the API server sees it."""
    if not isinstance(value, str):
        return False
    is_variable = may_hold_variables and re.search(_VARIABLE, value)
    return bool(is_variable or is_ciphertext(value) or re.search(_FILLED_BY_A_PLUGIN, value))
