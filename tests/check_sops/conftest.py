from pathlib import Path

import pytest

from tests.rigs.sops import make_age_key


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """An empty work tree as the working directory. No key is in the environment."""
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return [make_age_key(tmp_path_factory.mktemp("key")) for _ in range(3)]


@pytest.fixture(scope="session")
def key(keys):
    return keys[0]
