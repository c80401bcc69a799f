import os
from itertools import zip_longest

from krm_sdk import Location
from krmkit.record import RECORD, read_record
from krmkit.rules import Cluster, Finding, Found, Gap, attempt, rule
from krmkit.sops import is_encrypted
from krmkit.sops.creation_rules import CONFIG_NAME, SopsConfigs, differences
from krmkit.sops.formats.file import SopsFile
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.sops.scan import ScannedFile, resources_without_files, scanned_files
from krmkit.wording import listing

_UPDATE_KEYS = "run `sops updatekeys` on it in the folder of that config"
# updatekeys keeps the data key, and a rotation before it would hand the new key to the removed recipient too.
_ROTATE = (
    ", then `sops rotate -i`, since an old commit gives a removed recipient the data key, "
    "and then change the secrets that they could read"
)


@rule("secrets/wrong-recipients", severity="error")
def wrong_recipients(cluster: Cluster) -> Found:
    """A file is encrypted for other keys than `.sops.yaml` gives it.

    A missing recipient cannot open the file, and an extra one still can. The file is compared as `sops updatekeys`
    would compare it in the file's folder: with the first matching rule of the nearest config.

    Run `sops updatekeys FILE`. After removing a recipient, also run `sops rotate -i FILE` and change the secrets:
    `updatekeys` keeps the data key, which the recipient can take from an old commit.

    The file's `shamir_threshold` must also be the one that its rule states. A copy that `krmkit render` wrote is
    compared with the rule of its source.
    """
    configs = cluster.settings.cache.setdefault(SopsConfigs, SopsConfigs(cluster.root))
    files = [file for file in cluster.once(scanned_files) if file.parts]
    copies = _rendered_copies(files, cluster)
    # The MAC stays the same in a copy, and through `sops updatekeys`.
    sources = {part.metadata.mac: file.path for file in files if file not in copies for part in file.parts}
    for file, part in [(one, part) for one in files for part in one.parts]:
        if path := sources.get(part.metadata.mac) if file in copies else file.path:
            yield from attempt(_compare(file, part, path, configs, cluster))
        else:
            why = "`krmkit render` wrote it, and its source has changed since or is not in the repository"
            yield Gap(what=f"the recipients of {file.path}", why=why, at=file.at)
    if any(is_encrypted(resource.item) for resource in cluster.once(resources_without_files)):
        problem = "recipients were not checked, since the files are out of reach"
        yield Finding(problem=problem, advice="run this in their folder", severity="info")


def _rendered_copies(files: list[ScannedFile], cluster: Cluster) -> set[ScannedFile]:
    """Return those of the files that are still as `krmkit render` wrote them to an output folder."""
    root, by_path, copies = cluster.root, {file.path: file for file in files}, set()
    for record in cluster.files:
        if root and os.path.basename(record) == RECORD and root.contains(record):
            for name, versions in read_record(root.absolute(folder := os.path.dirname(record))).files.items():
                file = by_path.get(os.path.join(folder, name))
                if file and any(not one.is_in_place and one.matches(root.read(file.path)) for one in versions):
                    copies.add(file)
    return copies


def _compare(file: ScannedFile, part: SopsFile, path: str, configs: SopsConfigs, cluster: Cluster) -> Found:
    """Compare a file with the rule for `path`, which is its own or its source's."""
    config = configs.nearest(os.path.dirname(path) or os.curdir)
    if config is None and cluster.repository and SopsConfigs.is_above(cluster.repository.root.path):
        why = f"the {CONFIG_NAME} for it lies outside the checked folder"
        yield Gap(what=f"the recipients of {file.path}", why=why, at=file.at)
    if config is None or not config.has_rules:
        return
    if isinstance(part, YamlFile):
        at = Location(file=file.path, line=part.documents[0].at("sops").location.line)
    else:
        at = Location(file=file.path, line=file.line_of(r'sops_\w+=|\[sops\]|"sops"\s*:'))
    if (wanted := config.rule_for(path)) is None:
        problem = f"no creation rule of {config.path} matches this file, so its recipients were not checked"
        yield Finding(problem=problem, advice="add a rule for it", at=at, severity="warning")
        return
    if not any(wanted.groups):
        problem = "this rule names no key, so its files' recipients were not checked"
        yield Finding(problem=problem, advice="add them", at=wanted.at.location, severity="warning")
        return
    faults, advice = [], _UPDATE_KEYS
    for number, (keys, recipients) in enumerate(zip_longest(part.metadata.groups, wanted.groups), 1):
        group = f" in group {number}" if max(len(wanted.groups), len(part.metadata.groups)) > 1 else ""
        missing, extra = differences(keys or [], recipients or set())
        faults += [f"lacks {listing(missing)}{group}"] if missing else []
        if extra:
            faults.append(f"also has {listing(extra)}{group}")
            advice = _UPDATE_KEYS + _ROTATE
    where, again = f"{config.path}:{wanted.at.location.line}", f"correct {path}, and render again"
    if faults:
        problem = f"its recipients differ from the rule at {where}: it {' and '.join(faults)}"
        yield Finding(problem=problem, advice=advice if path == file.path else again, at=at)
        return
    own, stated = part.metadata.threshold or len(wanted.groups), wanted.at.get_int("shamir_threshold")
    if len(wanted.groups) > 1 and stated and stated != own:
        problem = f"it opens with {own} of its key groups, but the rule at {where} has a threshold of {stated}"
        advice = "run `sops decrypt -i` and `sops encrypt -i` on it, since `updatekeys` keeps the threshold"
        yield Finding(problem=problem, advice=advice if path == file.path else again, at=at)
