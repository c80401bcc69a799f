"""Each unit of Flux's own example repositories builds as under Flux."""

import shutil

import pytest

from tests.oracles.comparing import in_order, printed_by_unit
from tests.rigs.upstream import upstream

pytestmark = pytest.mark.xdist_group("flux-oracle")
# What the ArtifactGenerators of the first example copy, whose code is in no library.
ARTIFACTS = {"infrastructure": {".": "infrastructure"}, "apps": {"base": "apps/base", "{cluster}": "apps/{cluster}"}}


@pytest.mark.parametrize("cluster", ["production", "staging"])
@pytest.mark.parametrize("name", ["flux2-kustomize-helm-example", "flux2-multi-tenancy"])
def test_an_example_builds_as_under_flux(krmkit, flux, tmp_path, name, cluster):
    top = upstream(f"repos/{name}/LICENSE").parent
    done = krmkit("build", top, "--cluster", cluster)
    printed, compared = printed_by_unit(done.out), 0
    for item in (one for one in flux.ask(stream=done.out) if one["kind"] == "Kustomization"):
        unit, source = "Kustomization/{namespace}/{name}".format(**item["metadata"]), item["spec"]["sourceRef"]
        if f"{unit}:" in done.err:
            continue
        folder = tmp_path / source["name"] if source["kind"] == "ExternalArtifact" else top
        for to, copied in ARTIFACTS[source["name"]].items() if not folder.exists() else ():
            shutil.copytree(top / copied.format(cluster=cluster), folder / to.format(cluster=cluster))
        wanted = flux.ask(source={"folder": str(folder)}, kustomization=item, strict=True)
        assert in_order(flux.ask(stream=printed[unit])) == in_order(wanted), unit
        compared += 1
    assert (done.status, compared) == (0, 3)
