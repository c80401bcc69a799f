"""The README's commands work, and no page links to nothing."""

import re
import runpy

import pytest

from tests.cli.samples import PASSWORD
from tests.rigs.tools import REPOSITORY, run

PAGES = [
    REPOSITORY / "README.md",
    *sorted(
        page
        for folder in ("docs", "catalog", "examples", "integrations")
        for page in (REPOSITORY / folder).rglob("*.md")
    ),
]


def test_the_readmes_commands_work():
    # `make test` is what runs this test, and tests/ship installs the package.
    checking, shown, making, using = re.findall(r"(?s)```(?:sh|text)\n(.*?)```", PAGES[0].read_text())
    assert run("bash", "-c", checking.splitlines()[1], cwd=REPOSITORY, check=False).stdout == shown
    demo = run("bash", "-ec", making.splitlines()[0], cwd=REPOSITORY).stdout
    assert '"Network": "10.32.0.0/14"' in demo
    assert f"password: {PASSWORD}" in demo
    manifests, _, diff = run("bash", "-ec", using, cwd=REPOSITORY).stdout.partition("--- ConfigMap")
    assert f"password: {PASSWORD}" in manifests
    assert '+      "Network": "10.32.0.0/14"' in diff
    assert PASSWORD not in diff


def test_the_rule_pages_are_current():
    script = runpy.run_path(str(REPOSITORY / "scripts/generate_catalog.py"))
    written = {page.name: page.read_text() for page in script["RULES"].iterdir()}
    assert "## secrets/clear-value\n\nA Secret has a value that is not encrypted." in written["secrets.md"]
    assert written == dict(script["rule_pages"]()), "run `make catalog`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], heading
