"""What earlier releases exported, took and wrote. Nothing in their folders is ever edited or written again.

A case holds `in/` and the `out/` that `krmkit render in -o out` made of it, with `--each-cluster` for a fleet.
`in-place/` is after `krmkit render . -o .`, and `kpt/` after `kpt fn render`. `report.json` is what
`krmkit check in --format json` printed, `flags.json` is from `--help`, and the other JSON files are from `surface.py`.
"""

from pathlib import Path

from tests.rigs.apiserver import load_objects

RELEASED = Path(__file__).parent / "released"
RELEASES = {"7321a37": RELEASED, "6858250": Path(__file__).parent / "released-6858250"}
KEY = RELEASED / "secrets/throwaway-age-key.txt"
MARKS = (
    ("labels", "app.kubernetes.io/managed-by"),
    ("annotations", "krmkit.dev/generated-by"),
    ("annotations", "krmkit.dev/consumed-by"),
    ("annotations", "config.kubernetes.io/local-config"),
)


def manifests(folder):
    """The text of each YAML file that is not hidden, by its relative path."""
    names = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.yaml"))
    return {name: Path(folder, name).read_text() for name in names if "/." not in f"/{name}"}


def names_and_marks(folder):
    """Each object with its folder, since a manager prunes what leaves one."""
    found = []
    for name, text in manifests(folder).items():
        for item in load_objects(text):
            metadata = item.get("metadata", {})
            identity = (
                item["apiVersion"].rpartition("/")[0],
                item["kind"],
                metadata.get("namespace"),
                metadata.get("name"),
            )
            marks = [metadata.get(section, {}).get(key) for section, key in MARKS]
            found.append((name.rpartition("/")[0], *identity, *marks))
    return found


def drop_lines(path, *words):
    lines = Path(path).read_text().splitlines(keepends=True)
    kept = [line for line in lines if not any(word in line for word in words)]
    assert kept != lines
    Path(path).write_text("".join(kept))
