import shutil

import pytest

from tests.compat.stored import RELEASES


@pytest.fixture(params=RELEASES)
def release(request):
    """The folder of what one release stored."""
    return RELEASES[request.param]


@pytest.fixture
def enter(release, tmp_path, monkeypatch):
    """Copies one stored case, and makes the copy the working directory."""

    def copy(case):
        folder = shutil.copytree(release / case, tmp_path / case)
        monkeypatch.chdir(folder)
        return folder

    return copy
