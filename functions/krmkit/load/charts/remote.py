"""Fetches a chart from an HTTP repository or an OCI registry with `helm pull`, and keeps what cannot change."""

import hashlib
import os
import re
import tempfile
import threading
from contextlib import suppress

from krm_sdk import KrmError
from krmkit.files import read_bytes
from krmkit.model.gap import GapError

from ..builds import RemoteChart
from ..programs import run_program
from ..stage import Stage
from .staging import helm_environment

EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+(-[\w.-]+)?([+_][\w.-]+)?")
_NOT_IN_INDEX = re.compile(r'chart "[^"]*" (version "[^"]*" )?not found in \S+ repository')
# The reasons that a message may give. What a server says is not shown.
_REASONS = {
    "it needs a login": r"\b40[13]\b|(?i:unauthorized|denied|credential)",
    "it was not found": r"\b404\b|not found|(?i:unknown)\b(?! authority)|could not locate|unable to locate",
    "its server's certificate is not trusted": r"x509|certificate",
    "its server does not speak HTTPS": r"HTTP response to HTTPS",
    "its server cannot be reached": r"dial tcp|no such host|proxyconnect|timeout",
}


def pull_arguments(chart: RemoteChart, folder: str) -> list[str]:
    """Return the arguments with which Helm saves a chart's archive in a folder."""
    arguments = ["pull", f"--destination={folder}", *chart.flags]
    arguments += [f"--version={chart.version}"] if chart.version and not chart.is_digest else []
    if not chart.repository.startswith("oci://"):
        return [*arguments, f"--repo={chart.repository}", "--", chart.name]
    return [*arguments, "--", f"{chart.repository.rstrip('/')}/{chart.name}" + f"@{chart.version}" * chart.is_digest]


class ChartStore:
    """Fetches each chart once in a run. An exact version or a digest is kept on disk for later runs."""

    def __init__(self) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._folder = os.path.join(cache, "krmkit", "charts")
        self._locks: dict[RemoteChart, threading.Lock] = {}
        self._known: dict[RemoteChart, bytes | KrmError] = {}

    def archive_of(self, chart: RemoteChart) -> bytes:
        """Return a chart's archive. Raises GapError, unless a repository's index shows that there is no such chart."""
        with self._locks.setdefault(chart, threading.Lock()):
            if chart not in self._known:
                try:
                    is_fixed = chart.is_digest or EXACT_VERSION.fullmatch(chart.version)
                    self._known[chart] = self._cached(chart) if is_fixed else _pull(chart)
                except KrmError as error:
                    self._known[chart] = error
        if isinstance(known := self._known[chart], KrmError):
            raise known
        return known

    def _cached(self, chart: RemoteChart) -> bytes:
        key = "\n".join([chart.repository.rstrip("/"), chart.name, chart.version])
        path = os.path.join(self._folder, f"{hashlib.sha256(key.encode()).hexdigest()}.tgz")
        if os.path.isfile(path):
            return read_bytes(path)
        archive = _pull(chart)
        # A server may answer with a page of its own. Where the cache cannot be written, each run fetches.
        if archive.startswith(b"\x1f\x8b"):
            with suppress(OSError):
                os.makedirs(self._folder, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                    file.write(archive)
                os.replace(file.name, path)
        return archive


def _pull(chart: RemoteChart) -> bytes:
    if not chart.repository.startswith(("http://", "https://", "oci://")):
        raise GapError("its chart's repository is not an http, https or oci URL")
    with Stage() as stage:
        folder = tempfile.mkdtemp(dir=stage.scratch)
        try:
            finished = run_program(["helm", *pull_arguments(chart, folder)], environment=helm_environment(stage))
            if finished.status == 0:
                return read_bytes(os.path.join(folder, os.listdir(folder)[0]))
        except KrmError as error:
            result = error.results[0]
            raise GapError(f"its chart was not fetched: {result.problem}", advice=result.advice) from None
    if _NOT_IN_INDEX.search(finished.errors):
        problem = f"the chart repository has no {chart.name} {chart.version}".strip()
        raise KrmError(problem, advice="correct the chart's name or version")
    reason = next((reason for reason, sign in _REASONS.items() if re.search(sign, finished.errors)), "helm pull failed")
    raise GapError(f"its chart was not fetched: {reason}")
