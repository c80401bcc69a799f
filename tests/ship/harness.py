"""The catalog's examples, and how each orchestrator runs them."""

import shutil

import pytest

from tests.rigs.tools import REPOSITORY

CATALOG = REPOSITORY / "catalog"
KEY_FILE = "throwaway-age-key.txt"


def each_example(marker_file):
    """Run a test for each example that holds this file, which it gets as its argument `example`."""
    folders = sorted(path.parent for path in CATALOG.glob(f"*/examples/*/{marker_file}"))
    return pytest.mark.parametrize("example", folders, ids=[f"{each.parts[-3]}-{each.name}" for each in folders])


def copy_of(example, folder):
    return shutil.copytree(example, folder / example.name, ignore=shutil.ignore_patterns(".expected"))


def key_of(example):
    return {"SOPS_AGE_KEY_FILE": example / KEY_FILE} if (example / KEY_FILE).exists() else {}
