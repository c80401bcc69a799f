"""Names of generated bindings. They must never change: a cluster would keep the old binding, and its access."""

import re
from hashlib import sha256

from krmkit.access.grants import RoleRef, Subject

# kpt makes a file's name of it, and those end at 255 bytes.
_READABLE_BYTES = 180


def for_step(step: str, role: RoleRef) -> str:
    return _name(f"{_slug(step)}-{role.name}", "step", step, *role)


def for_runtime(role: RoleRef) -> str:
    """Return the name of a Runtime's binding, which depends on neither the Runtime's name nor the step's."""
    return _name(f"runtime-{role.name}", "runtime", *role)


def for_subject(binding: str, subject: Subject) -> str:
    return _name(f"{binding}-{_slug(subject.name)}", "subject", binding, *subject)


def for_definition(definition: str, binding: str, role: RoleRef, namespace: str) -> str:
    """Return the name that rbac-manager gives the binding, so that an apply replaces that binding."""
    return "-".join([definition, binding, role.name, *([namespace] if role.kind == "Role" else [])])


def _name(readable: str, *identity: str) -> str:
    """Return the name with a digest, which tells the step `a` with the role `b-c` from `a-b` with `c`."""
    digest = sha256("\0".join(identity).encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable.encode(errors='ignore')[:_READABLE_BYTES].decode(errors='ignore')}-{digest}"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:63].strip("-.") or "x"
