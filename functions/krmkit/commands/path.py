"""`krmkit path`: prints where an integration, an example or a schema is installed, or lists them."""

from pathlib import Path

import krmkit
from krm_sdk import KrmError
from krmkit.report.terminal import show

# Laid out as the repository is. In a checkout it holds links.
_SHARE = Path(krmkit.__file__).with_name("share")
_LISTED = ("catalog/**/*.json", "examples/*", "integrations/*/*")


def path_command(name: str | None) -> int:
    names = sorted(path.relative_to(_SHARE) for pattern in _LISTED for path in _SHARE.glob(pattern))
    if not names:
        raise KrmError("this copy of krmkit comes with no files", advice="install it with pip, since images omit them")
    if name is None:
        show("".join(f"{one.as_posix()}\n" for one in names))
    elif Path(name).is_absolute() or ".." in Path(name).parts or not (_SHARE / name).exists():
        raise KrmError(f"krmkit comes with no file {name!r}", advice="run `krmkit path` for the list")
    else:
        show(f"{(_SHARE / name).resolve()}\n")
    return 0
