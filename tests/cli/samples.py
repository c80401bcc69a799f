"""Small inputs for the command's tests."""

from pathlib import Path

from tests.rigs.tools import REPOSITORY

QUICKSTART = REPOSITORY / "examples" / "quickstart"
FLANNEL = (QUICKSTART / "flannel.yaml").read_text()
ENCRYPTED = (QUICKSTART / "database.enc.yaml").read_text()
KEY_FILE = str(QUICKSTART / "throwaway-age-key.txt")
PASSWORD = "not-a-real-password"


def step(kind, spec="{}", name="s", labels="{}"):
    return f"---\napiVersion: krmkit.dev/v1\nkind: {kind}\nmetadata: {{name: {name}, labels: {labels}}}\nspec: {spec}\n"


def cluster(name="c1", pods="10.32.0.0/14"):
    return (
        f"---\napiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata:\n  name: {name}\nspec:\n"
        f"  clusterNetwork:\n    pods:\n      cidrBlocks:\n      - {pods}\n"
        "    services:\n      cidrBlocks:\n      - 10.128.0.0/16\n"
    )


def config_map(name, metadata=""):
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{metadata}"


def write(files, root="."):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def tree(root):
    """Every file below `root`, hidden ones too, with its text."""
    paths = sorted(path for path in Path(root).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes().decode(errors="surrogateescape") for path in paths}
