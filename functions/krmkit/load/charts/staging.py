"""Stages a chart and its values files, for Helm to read directly or through kustomize."""

import os

from krm_sdk import KrmError, KubeObject, Location, View, decode_text, parse_documents
from krmkit.files import MAX_INPUT_BYTES, read_bytes
from krmkit.model.gap import GapError
from krmkit.sops import CIPHERTEXT, is_ciphertext

from ..aliases import AliasBudget
from ..folders import CHART_FILE
from ..programs import find_program
from ..stage import Stage
from ..tool_errors import helm_error, run_tool
from ..workspace import Workspace

VALUES_FILE = "values.yaml"


def require_helm(work: Workspace, at: Location) -> None:
    if not work.options.runs_helm:
        raise GapError("this is a Helm chart, and Helm is run only with --enable-helm", at)
    try:
        find_program("helm", at)
    except KrmError as error:
        # Without a key it is a check, which goes on without the chart.
        if work.options.decrypter:
            raise
        raise GapError("its chart is not rendered: Helm is not on PATH", at, advice=error.results[0].advice) from None


def helm_environment(stage: Stage) -> dict[str, str]:
    """Return an environment in which Helm finds no cluster, no plugin, and no ambient namespace."""
    home = os.path.join(stage.scratch, "helm")
    return {
        "KUBECONFIG": os.devnull,
        "HELM_NAMESPACE": "default",
        "HELM_DEBUG": "false",
        "TMPDIR": stage.scratch,
        **{f"HELM_{name}": os.path.join(home, name) for name in ("PLUGINS", "CONFIG_HOME", "CACHE_HOME", "DATA_HOME")},
    }


def run_helm(work: Workspace, arguments: list[str]) -> bytes:
    finished = run_tool(["helm", *arguments], helm_environment(work.stage), work)
    if finished.status == 0:
        return finished.output
    said = helm_error(finished.errors, work)
    raise KrmError(f"helm {arguments[0]} failed: {said}", Location(file=work.build.folder))


def copy_chart(work: Workspace, chart: str, at: Location, target: str = "") -> None:
    """Copy a chart to the stage, at its own path or at `target`. A values.yaml to decrypt keeps only its keys."""
    if not os.path.isfile(os.path.join(work.resolve(chart, at), CHART_FILE)):
        raise KrmError(f"{work.build.name_of(chart)} has no {CHART_FILE}", at, advice="name a chart's folder")
    budget = MAX_INPUT_BYTES
    folders: list[tuple[str, tuple[str, ...]]] = [(chart, ())]
    while folders:
        folder, above = folders.pop()
        if (real := work.resolve(folder, at)) in above:
            raise KrmError(
                f"{work.build.name_of(folder)} links to a folder that holds it", at, advice="remove the link"
            )
        for name in sorted(set(os.listdir(real)) - {".git"}):
            path = os.path.join(folder, name)
            # Links can repeat a folder without end, so even an empty entry has a cost.
            budget -= 4096
            if work.options.root and not work.options.root.holds(path):
                continue
            if os.path.isdir(path):
                folders.append((path, (*above, real)))
            elif os.path.isfile(file := work.resolve(path, at)):
                content = read_bytes(file, at=at)
                budget -= len(content)
                if name == VALUES_FILE:
                    # Before anything here walks its values.
                    AliasBudget().count(content, Location(file=work.build.name_of(path)))
                if name == VALUES_FILE and needs_decrypting(work, content):
                    if folder != chart:
                        raise KrmError(
                            "a subchart's values cannot be decrypted", at, advice="move them to its parent's"
                        )
                    content = _without_values(content)
                else:
                    work.chart_texts.append(content)
                if not work.options.decrypter:
                    work.build.files.setdefault(work.build.name_of(file), "values")
                work.stage.copy((target or chart) + path[len(chart) :], content)
            if budget < 0:
                raise KrmError(f"this chart is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", at)


def _without_values(encrypted: bytes) -> bytes:
    """Return an encrypted values file's keys alone. A null in a later file removes only a key that the chart has."""

    def keys(values: View) -> object:
        if not values.is_map():
            return ""
        return {key: keys(values.at(key)) for key in values.keys() if values.get(key) is not None}

    document = parse_documents(encrypted)[0]
    document.remove("sops")
    # A file that was encrypted whole has just this key, which is sops's own.
    is_whole = document.keys() == ["data"] and not document.is_map("data")
    return b"" if is_whole else KubeObject(keys(document)).to_yaml().encode()


def is_encrypted_values(content: bytes) -> bool:
    """Return whether a values file has an encrypted value. Ciphertext in a comment does not count."""
    return CIPHERTEXT in decode_text(content, errors="replace") and any(
        is_ciphertext(leaf.text) for document in parse_documents(content) for leaf in document.leaves()
    )


def needs_decrypting(work: Workspace, content: bytes) -> bool:
    """Return whether a values file is to be decrypted. Without a key, Helm gets its clear keys and its ciphertext."""
    if not work.options.decrypter and is_encrypted_values(content):
        work.build.lacks_values = work.build.lacks_values or "some are encrypted"
    return work.options.decrypter is not None and is_encrypted_values(content)


def decrypted_values(work: Workspace, content: bytes, path: str) -> bytes:
    assert work.options.decrypter
    at = Location(file=work.build.name_of(path))
    work.decrypted_values.append((plaintext := work.options.decrypter.decrypt_file(content, at), content))
    work.aliases.count(plaintext, at)
    return plaintext


def note_secret_names(work: Workspace, release: str = "") -> None:
    """Note the names and keys that a chart has made of decrypted values, so that no diff or message shows them."""
    if not work.decrypted_values:
        return
    from krmkit.redaction import Redactor

    plaintexts, encrypted = zip(*work.decrypted_values, strict=True)
    secrets = [leaf.text for text in plaintexts for document in parse_documents(text) for leaf in document.leaves()]
    public = (decode_text(content, errors="replace") for content in (*encrypted, *work.chart_texts))
    redactor = Redactor(secrets, [release, *public])
    for item in (item for item in work.build.objects if item.sensitive):
        keys = {key for leaf in item.leaves() for key in leaf.path if isinstance(key, str)}
        work.build.secret_names.update(filter(redactor.is_secret, {item.name, item.namespace, *keys}))


def stage_values(work: Workspace, content: bytes, encrypted: bytes | None = None) -> str:
    """Stage a values file, in memory if it was decrypted, and return its path.

    It gets a new name at the top of the stage, since Helm takes a comma in a path for the start of another path.
    """
    path = os.sep + work.stage.new_name()
    if encrypted is not None:
        work.stage.hold(path, content, encrypted)
    else:
        work.stage.write(path, content)
    return path
