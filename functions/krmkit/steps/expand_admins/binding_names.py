"""Names of bindings. They are a promise: a binding whose name changed would stay in clusters, and still grant."""

import re
from hashlib import sha256

from krmkit.access.grants import RoleRef, Subject

# kpt makes a file's name of it, and those end at 255 bytes.
_READABLE_BYTES = 180


def for_step(step: str, role: RoleRef) -> str:
    return _name(f"{_slug(step)}-{role.name}", "step", step, *role)


def for_runtime(role: RoleRef) -> str:
    """A cluster has one Runtime, so renaming it, or the step, renames nothing."""
    return _name(f"runtime-{role.name}", "runtime", *role)


def for_subject(binding: str, subject: Subject) -> str:
    return _name(f"{binding}-{_slug(subject.name)}", "subject", binding, *subject)


def for_definition(definition: str, binding: str, role: RoleRef, namespace: str) -> str:
    """rbac-manager's own names, so that an apply takes its bindings over and leaves no twin behind."""
    return "-".join([definition, binding, role.name, *([namespace] if role.kind == "Role" else [])])


def _name(readable: str, *identity: str) -> str:
    """The digest keeps apart what reads alike, such as the step `a` with the role `b-c` and `a-b` with `c`."""
    digest = sha256("\0".join(identity).encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable.encode(errors='ignore')[:_READABLE_BYTES].decode(errors='ignore')}-{digest}"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:63].strip("-.") or "x"
