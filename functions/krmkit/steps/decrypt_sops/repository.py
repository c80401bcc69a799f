"""Verifies the encrypted files of a repository, for `krmkit check`, whether or not a unit builds them."""

from collections.abc import Iterator

from krm_sdk import KrmError
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding, findings_of
from krmkit.model.gap import Gap
from krmkit.model.settings import Settings
from krmkit.sops.formats import read_file
from krmkit.sops.formats.file import SopsFile
from krmkit.sops.scan import scanned_files

from .keys.opener import NoKeyError, Opener
from .spec import Spec


def verify_files(repository: Cluster, settings: Settings) -> Iterator[Finding | Gap]:
    """Yield each wrong MAC. A file that is for another key, such as a machine's own secrets, is only a gap."""
    if settings.spec_of(Spec).mac != "verify":
        return
    opener = settings.cache.get(Opener) or Opener(verify=True, at=settings.at("mac"))
    files: list[SopsFile] = []
    for scanned in (file for file in scanned_files(repository) if file.parts):
        try:
            files.append(read_file(scanned.text, scanned.at, scanned.path))
        except KrmError as error:
            yield Gap(what=f"the MAC of {scanned.path}", why=error.results[0].problem, at=scanned.at)
    opener.prepare(files)
    for file in files:
        try:
            opener.open(file)
        except NoKeyError:
            yield Gap(what=f"the MAC of {file.at.file}", why="no key at hand opens this file", at=file.at)
        except KrmError as error:
            yield from findings_of(error)
