import shutil

import pytest

from tests.compat.stored import RELEASED


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Copies one stored case, and makes the copy the working directory."""

    def copy(case):
        folder = shutil.copytree(RELEASED / case, tmp_path / case)
        monkeypatch.chdir(folder)
        return folder

    return copy
