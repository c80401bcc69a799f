"""Verifies the encrypted files of a repository, for `krmkit check`, whether or not a unit builds them."""

from krm_sdk import KrmError, Location, Results
from krmkit.steps.engine.run import Coverage
from krmkit.files import read_bytes
from krmkit.sops.formats import decode, read_file
from krmkit.sops.formats.file import SopsFile

from .keys.opener import NoKeyError, Opener


def verify_files(coverage: Coverage, opener: Opener, results: Results) -> None:
    """A file that is for another key, such as a machine's own secrets, is no fault: it is listed as not covered."""
    files: dict[str, SopsFile] = {}
    for path in sorted(coverage.encrypted_files):
        try:
            files[path] = read_file(decode(read_bytes(path)), Location(file=path, line=1), path)
        except KrmError as error:
            coverage.gaps[f"the MAC of {path}"] = error.results[0].message.partition("; ")[0]
    opener.prepare(files.values())
    for path, file in files.items():
        with results.collecting():
            try:
                opener.open(file)
            except NoKeyError:
                coverage.gaps[f"the MAC of {path}"] = "no key at hand opens this file"
