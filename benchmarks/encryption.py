"""Ways in which encrypted input grows."""

import base64
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import inputs
from .inputs import write
from .measure import Job, expect

_SECRET = """\
apiVersion: v1
kind: Secret
metadata: {{name: own, labels: {{krmkit.dev/cluster: {0}}}}}
stringData: {{of: {0}}}
"""


def _encrypt(folder: Path, texts: dict[Path, str]) -> dict[str, str]:
    """Writes the files, and gives the environment that opens them."""
    env = inputs.encrypted_secrets(folder, 0)[1]
    recipient = subprocess.check_output(["age-keygen", "-y", env["SOPS_AGE_KEY_FILE"]], text=True).strip()
    command = ["sops", "--config", os.devnull, "encrypt", "-i", "--age", recipient, "--encrypted-regex", "^stringData$"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: subprocess.run([*command, write(path, texts[path])], check=True), texts))
    return env


def files_in_one_secret(folder: Path, count: int) -> Job:
    (file,), env = inputs.encrypted_secrets(folder, 1)
    data = "".join(f"  k{n}: {base64.b64encode(file.read_bytes()).decode()}\n" for n in range(count))
    holder = write(
        folder / f"holder-{count}.yaml", f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ndata:\n{data}"
    )

    def check(output: str) -> None:
        values = inputs.load_all(output)[0]["data"].values()
        expect([b"password-0" in base64.b64decode(value) for value in values] == [True] * count, "a file is wrong")

    steps = write(folder / "decrypt.yaml", inputs.step("DecryptSops", {}))
    return Job([["krmkit", "render", holder, "-c", steps]], check, env=env)


def fleet_with_a_glob(folder: Path, count: int) -> Job:
    root = folder / f"glob-{count}"
    env = _encrypt(folder, {root / f"secrets/c{n}.yaml": _SECRET.format(f"c{n}") for n in range(count)})
    return _fleet(root, count, [], {"files": ["secrets/*.yaml"]}, env)


def fleet_with_one_file(folder: Path, count: int) -> Job:
    root = folder / f"one-file-{count}"
    env = _encrypt(folder, {root / "all.yaml": "---\n".join(_SECRET.format(f"c{n}") for n in range(count))})
    return _fleet(root, count, [root / "all.yaml"], {}, env)


def _fleet(root: Path, count: int, paths: list[Path], spec: dict[str, list[str]], env: dict[str, str]) -> Job:
    clusters = "".join(inputs.cluster(f"c{n}", inputs.pod_range(n)) for n in range(count))
    steps, output = write(root / "krmkit.yaml", inputs.step("DecryptSops", spec) + clusters), root / "out"

    def check(_: str) -> None:
        for name in (f"c{n}" for n in range(count)):
            found = [inputs.load_all(path.read_text())[0]["stringData"] for path in (output / name).rglob("*.yaml")]
            expect(found == [{"of": name}], "a cluster has the wrong Secrets")

    command = ["krmkit", "render", *paths, "-c", steps, "--each-cluster", "-o", output, "--write-plaintext"]
    return Job([command], check, env=env, prepare=lambda: shutil.rmtree(output, ignore_errors=True))


def check_sops(folder: Path, count: int) -> Job:
    files = inputs.encrypted_secrets(folder, count)[0]
    steps = write(folder / "check.yaml", inputs.step("CheckSops", {}))
    return Job(
        [["krmkit", "render", *files, "-c", steps]], lambda out: expect(out.count("mac:") == count, "items changed")
    )
