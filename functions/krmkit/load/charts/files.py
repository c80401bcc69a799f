"""Checks the files that Helm itself parses in a staged chart and its subcharts, archived ones too."""

import base64
import gzip
import io
import json
import os
import posixpath
import re
import sys
import tarfile
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import KrmError, Location, Result
from krmkit.files import MAX_INPUT_BYTES, read_bytes
from krmkit.model.resource import GivenValues

from ..aliases import AliasBudget
from ..builds import DEFAULT_RELEASE
from ..programs import run_program
from ..workspace import Workspace
from . import schemas
from .made_up import with_later_clock
from .refusals import place_among
from .staging import run_helm, stage_values

_PARSED = re.compile(
    r"(?:charts/[^/]+/)*(?:(?P<schema>values\.schema\.json)|(?P<archive>charts/[^/_.][^/]*\.tgz)"
    r"|(?P<yaml>values\.yaml|(?:Chart|requirements)\.(?:yaml|lock))|(?P<template>(?:templates|crds)/.*)"
    r"|(?P<ignore>\.helmignore))",
    re.DOTALL,
)
_MOST_LEVELS = 20
_PRINT_VALUES = b"schema%d: {{ toJson .Values | b64enc }}\n"
_PRINTED_VALUES = re.compile(rb"(?m)^schema(\d+): (.*)$")


class Release(NamedTuple):
    """A staged chart, and the flags that give Helm its values. They are None if a values file is remote."""

    chart: str
    flags: Sequence[str] | None
    # Where those values are written, if an error is to be shown there.
    values: Sequence[GivenValues] = ()
    name: str = DEFAULT_RELEASE
    validates: bool = True


def check_releases(work: Workspace, releases: Sequence[Release]) -> None:
    """Count the charts' aliases, validate their values, and empty their schemas on the stage."""
    readers = {release.chart: _Reader(work).read(release.chart) for release in releases}
    for reader in readers.values():
        for path, content in reader.rewritten.items():
            work.stage.write(path, content)
    for release in (one for one in releases if one.validates and not work.options.has_later_clock):
        if (reader := readers[release.chart]).schemas and release.flags is None:
            problem = "the values were not checked against this schema, since valuesFile is a URL"
            work.build.warnings.warning(f"{problem}; copy that file into the repository", reader.schemas[0][1])
        elif reader.schemas and not (work.build.lacks_values or work.build.unrendered_charts):
            _validate(work, reader, release)


def _validate(work: Workspace, reader: "_Reader", release: Release) -> None:
    """Have Helm print the final values of the chart and of each enabled subchart, and validate those."""
    folder = os.sep + work.stage.new_name()
    for name, content in reader.values_printer.items():
        work.stage.write(os.path.join(folder, name), content)
    try:
        output = run_helm(work, ["template", *(release.flags or ()), work.stage.mirror(folder)])
    except KrmError:
        # In a check, the chart's own render fails likewise, and tells a fault from what is not known.
        if work.options.decrypter:
            raise
        work.build.unvalidated.append("they could not be held against the chart's schema")
        return
    for number, encoded in _PRINTED_VALUES.findall(output):
        schema, at = reader.schemas[int(number)]
        # Values that were decrypted stay in memory.
        values = stage_values(work, base64.b64decode(encoded), b"" if work.stage.holds_decrypted_values else None)
        # With -P, no module is imported from the working directory or from beside the script.
        command = [
            sys.executable,
            "-P",
            schemas.__file__,
            *map(work.stage.mirror, (stage_values(work, schema), values)),
        ]
        finished = run_program(command, at, descriptors=work.stage.descriptors, name="the schema's validation")
        if finished.status:
            raise KrmError("the values cannot be validated against this schema", at, advice="simplify it, or remove it")
        for severity, problem, path in json.loads(finished.output):
            place, advice = at, "correct it, or remove it"
            if severity == "warning":
                advice = "make it valid and self-contained"
                work.build.unvalidated.append("the chart's schema is invalid, or refers to a URL or another file")
            elif problem.startswith("the chart's values"):
                # The values of a subchart lie under its name.
                paths = [(*reader.subcharts[int(number)], *path)]
                place, advice = place_among(release.values, paths) if release.values else at, "correct them"
            work.build.warnings.append(Result(severity, f"{problem}; {advice}", place, advice=advice))
        work.build.warnings.raise_if_failed()


def limit_aliases(work: Workspace, chart: str) -> None:
    """Refuse a chart whose aliases alone pass the limit, before Helm adds its dependencies."""
    _Reader(replace(work, aliases=AliasBudget())).read(chart)


def unpack_chart(work: Workspace, archive: bytes, at: Location) -> dict[str, bytes]:
    """Return an archive's files by their paths in the chart, as Helm names them."""
    return _Reader(work).unpack(archive, at)


class _Reader:
    """Reads one chart, whose archives share a limit on their size."""

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._bytes_left = MAX_INPUT_BYTES
        self.schemas: list[tuple[bytes, Location]] = []
        # For each schema, the names of the subcharts that lead to it.
        self.subcharts: list[list[str]] = []
        # What Helm gets in place of each schema and archive, by path.
        self.rewritten: dict[str, bytes] = {}
        # The files of a chart with the same values, and for each schema a template that prints them.
        self.values_printer: dict[str, bytes] = {}

    def read(self, chart: str) -> "_Reader":
        top = self._work.stage.mirror(chart)
        for folder, _, names in os.walk(top):
            for name in sorted(names):
                inner = os.path.relpath(staged := os.path.join(folder, name), top)
                if _PARSED.fullmatch(inner) and os.path.isfile(staged):
                    path, content, build = os.path.join(chart, inner), read_bytes(staged), self._work.build
                    checked = self._checked(inner, content, Location(file=build.name_of(build.source_of(path))), ())
                    if checked is not content:
                        self.rewritten[path] = checked
        return self

    def unpack(self, archive: bytes, at: Location) -> dict[str, bytes]:
        files = {}
        try:
            with gzip.open(io.BytesIO(archive)) as stream:
                self._spend(len(data := stream.read(self._bytes_left + 1)), at)
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
                for member in (member for member in tar if not member.isdir()):
                    # A sparse file is larger than it is in the archive.
                    self._spend(member.size if member.issparse() else 0, at)
                    name = posixpath.normpath("/".join(member.name.split("\\" if "\\" in member.name else "/")[1:]))
                    if name == "." or name.startswith(("/", "..")) or "\0" in name:
                        raise tarfile.TarError
                    file = tar.extractfile(member) if member.isfile() else None
                    files[name] = file.read() if file else b""
        except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError):
            raise KrmError("this is not a valid chart archive", at, advice="package the chart again") from None
        return files

    def _checked(self, name: str, content: bytes, at: Location, archives: tuple[str, ...]) -> bytes:
        """Return what Helm gets in place of a file that lies in these archives."""
        kind = match.lastgroup if content and (match := _PARSED.fullmatch(name)) else None
        unpacked = posixpath.join(*(f"{archive}.d" for archive in archives), name)
        if kind == "schema":
            template = posixpath.join(posixpath.dirname(unpacked), "templates/values.yaml")
            self.values_printer[template] = _PRINT_VALUES % len(self.schemas)
            self.schemas.append((content, at))
            self.subcharts.append(re.findall(r"charts/([^/]+?)(?:-v?\d[^/]*\.tgz\.d)?(?=/)", unpacked))
            return b"{}"
        if kind == "archive":
            return self._repacked(content, at, (*archives, name))
        if kind == "template":
            self._work.aliases.count_template(content, at)
            self._work.templates.append((name, content))
            self._work.chart_texts.extend([content] * bool(archives))
            return with_later_clock(content) if self._work.options.has_later_clock else content
        if kind:
            self._work.aliases.count(content if kind == "yaml" else "", at)
            self.values_printer[unpacked] = content
        return content

    def _repacked(self, archive: bytes, at: Location, archives: tuple[str, ...]) -> bytes:
        """Return a new archive of the checked files, so that Helm finds no entry that was not seen here."""
        if len(archives) > _MOST_LEVELS:
            raise KrmError(f"chart archives are nested deeper than the limit of {_MOST_LEVELS}", at)
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
            for name, content in self.unpack(archive, at).items():
                checked = self._checked(name, content, Location(file=f"{at.file}/{name}"), archives)
                member = tarfile.TarInfo(f"chart/{name}")
                member.size = len(checked)
                tar.addfile(member, io.BytesIO(checked))
        return packed.getvalue()

    def _spend(self, size: int, at: Location) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise KrmError(f"this chart is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", at)
