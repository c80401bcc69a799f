import re

from krm_sdk import Location
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.scan import ScannedFile, scanned_files


@rule("secrets/added-in-clear", severity="error")
def added_in_clear(cluster: Cluster) -> Found:
    """An encrypted file has a clear value that its own settings say is encrypted.

    This comes from editing the file without sops. sops and Flux then refuse the whole file.
    Undo the change, and make it with `sops edit`. If the value is a real secret, change it.
    """
    for file in cluster.once(scanned_files):
        for part in file.parts:
            for entry in part.clear_entries():
                yield Finding(
                    problem=f"this value is clear, though the file's {part.metadata.selector.name} covers it",
                    advice="undo the change, and make it with `sops edit`",
                    at=_with_line(part.location(entry), file, entry.path[-1]),
                )


def _with_line(at: Location, file: ScannedFile, key: str | int) -> Location:
    """Find the key's line in a dotenv, INI or JSON file, whose readers keep none."""
    if at.kind or at.line not in (None, 1):
        return at
    name = re.escape(str(key) if isinstance(key, str) else at.field.rpartition(".")[2].partition("[")[0])
    return Location(file=at.file, field=at.field, line=file.line_of(rf'"?{name}"?\s*[=:](?!\s*"?ENC\[)'))
