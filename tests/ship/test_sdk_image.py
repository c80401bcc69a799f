"""The SDK tutorial's function, built into an image and run by podman and kustomize."""

from tests.sdk.tutorial import CONTAINER, SETUP, follow_sections
from tests.ship.podman import containers

pytestmark = containers


def test_the_tutorial_ends_in_a_working_image(podman, tmp_path, monkeypatch):
    podman.image("all")
    for name, value in podman.env.items():
        monkeypatch.setenv(name, value)
    assert follow_sections([*SETUP, CONTAINER], tmp_path) == 4
    assert "Hold workloads" in podman.run("localhost/cap:v1", "--help").stdout
    assert podman.run("localhost/cap:v1", "-un", flags=["--entrypoint=id"]).stdout == "nobody\n"
