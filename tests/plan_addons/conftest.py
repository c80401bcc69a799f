import pytest

from tests.plan_addons.harness import addon, cluster, config, payload, read_folders, render, stream, write
from tests.rigs import sops


@pytest.fixture
def render_encrypted(tmp_path, age_key):
    """Renders the addon `a` beside a file that holds this Secret, encrypted, and gives the folders."""

    def rendered(backend, secret):
        text = sops.encrypt(stream([secret]), age_key, flags=sops.SECRET_DATA_ONLY)
        files = {"krmkit.yaml": [config(backend, [addon("a")])], "all.yaml": [cluster(), payload("a")], "s.yaml": text}
        write(tmp_path / "in", files)
        render(tmp_path)
        return read_folders(tmp_path / "out")

    return rendered
