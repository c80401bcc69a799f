"""What an ArtifactGenerator's `copy` rules make of the repository, after Flux's source-watcher."""

import os
from collections.abc import Callable, Sequence

from krm_sdk import KrmError, View
from krmkit.globs import matches_across_folders, matches_by_segment
from krmkit.model.gap import GapError

from ..checkout import is_within, normal_path


def artifact_files(artifact: View, files: Sequence[str], is_ours: Callable[[str], bool]) -> dict[str, str]:
    """Return each path of an artifact, with the repository's file that stands there.

    `is_ours` says whether a source's alias stands for this repository.
    """
    placed: dict[str, str] = {}
    for rule in artifact.each("copy"):
        alias, _, pattern = rule.get_str("from", default="").removeprefix("@").partition("/")
        if not is_ours(alias):
            raise GapError(f"its artifact takes files from another repository, @{alias}")
        if rule.get_str("strategy") == "Extract":
            raise GapError("its artifact unpacks an archive")
        to = rule.get_str("to", default="").removeprefix("@artifact/")
        if os.path.isabs(to) or ".." in to.split("/"):
            raise KrmError("this leads out of the artifact", rule.at("to"), advice="write a path below @artifact/")
        copies = _copies(normal_path(pattern), to, files, placed)
        if not copies:
            raise KrmError(
                "no file of the repository matches this", rule.at("from"), advice="correct it, or remove the rule"
            )
        excluded = [str(entry) for entry in rule.get_list("exclude")]
        start = os.path.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern
        for target, file in copies.items():
            forms = (file, os.path.basename(file), os.path.relpath(file, start or "."))
            if any(matches_across_folders(glob.removeprefix("**/"), form) for form in forms for glob in excluded):
                continue
            if target in placed and rule.get_str("strategy") == "Merge":
                raise GapError(f"its artifact merges {file} into {placed[target]}")
            placed[target] = file
    return placed


def _copies(pattern: str, to: str, files: Sequence[str], placed: dict[str, str]) -> dict[str, str]:
    if set(pattern).isdisjoint("*?["):
        if (
            pattern in files
            and to
            and not to.endswith("/")
            and not any(is_within(path, to) for path in placed.keys() - {to})
        ):
            return {normal_path(to): pattern}
        # As cp does, a file or a folder goes into the target under its own name.
        start, chosen = os.path.dirname(pattern), [file for file in files if is_within(file, pattern)]
    else:
        # Each segment is matched by itself, and a folder that matches is copied whole.
        depth = pattern.count("/") + 1
        chosen = [file for file in files if matches_by_segment(pattern, "/".join(file.split("/")[:depth]))]
        folder = pattern.removesuffix("/**")
        start = folder if folder != pattern and set(folder).isdisjoint("*?[") else ""
    return {normal_path(os.path.join(to, os.path.relpath(file, start or "."))): file for file in chosen}
