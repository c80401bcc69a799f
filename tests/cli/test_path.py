"""`krmkit path`."""

import re

import pytest

from tests.rigs.tools import REPOSITORY


def test_every_name_that_is_listed_or_that_a_page_uses_is_found(krmkit):
    pages = "".join(page.read_text() for page in (*REPOSITORY.glob("docs/*.md"), REPOSITORY / "catalog/README.md"))
    used = re.findall(r"krmkit path ([a-z]+/[\w./-]+)", pages)
    assert "examples/fleet" in used
    for name in {*used, *krmkit("path").out.split()}:
        assert krmkit("path", name).out == f"{(REPOSITORY / name).resolve()}\n"


@pytest.mark.parametrize("name", ["examples/flet", "../cli", "/tmp"])
def test_any_other_name_is_an_error(krmkit, name):
    done = krmkit("path", name)
    assert (done.status, done.out, "run `krmkit path` for the list" in done.err) == (1, "", True)
