import pytest

from tests.cli.conftest import krmkit  # noqa: F401
from tests.rigs.tools import require


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(monkeypatch, tmp_path):
    require("kustomize")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def key(age_key, monkeypatch):
    """A key that the command finds."""
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    return age_key
