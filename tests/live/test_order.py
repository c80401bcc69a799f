"""Flux and Cluster API create and upgrade a cluster's addons in the plan's order."""

import pytest

from tests.live.flux import patch
from tests.live.provider import with_class, without_class
from tests.plan_addons.harness import NEW, OLD, addon

FIRST, SECOND = "1.0.0", "2.0.0"


@pytest.mark.parametrize(("define", "flux"), [(with_class, "2.7"), (without_class, "2.5")], ids=["class", "plain"])
def test_each_addon_waits_for_its_turn_at_creation_and_in_an_upgrade(team, define, flux):
    team.define, team.flux = define, flux

    def addons(release):
        return [
            team.chart("cni", release=release, upgrade="before"),
            addon("dns", "cni"),
            addon("proxy", upgrade="during"),
            addon("metrics", upgrade="after"),
        ]

    team.kubelets.held = {"cni"}
    team.commit(addons(FIRST), version=OLD)
    team.provider.provision()
    assert team.is_closed("api")
    assert team.waits("cni", "dns", "proxy", "metrics")
    assert team.running() == {}

    team.provider.run(OLD)
    team.wait_for(cni=FIRST, proxy=FIRST, metrics=FIRST)
    assert team.waits("dns")
    assert "dns" not in team.running()
    team.kubelets.held = set()
    team.settle()
    assert team.running() == dict.fromkeys(["cni", "dns", "proxy", "metrics"], FIRST)

    team.kubelets.held = {"cni"}
    team.commit(addons(SECOND), release=SECOND, **({"upgradingFrom": OLD} if flux == "2.5" else {}))
    team.wait_for(cni=SECOND)
    assert team.waits("cluster", "dns", "proxy", "metrics")
    assert team.provider.wanted_version() == OLD
    assert team.running() == {"cni": SECOND, "dns": FIRST, "proxy": FIRST, "metrics": FIRST}

    team.kubelets.held = set()
    team.tenant.wait(lambda: team.provider.wanted_version() == NEW, "the control plane's upgrade to start")
    team.wait_for(dns=SECOND, proxy=SECOND)
    for versions in [OLD], [OLD, NEW]:
        team.provider.run(*versions)
        assert team.is_closed("version")
        assert team.waits("metrics")
        assert team.running()["metrics"] == FIRST

    team.provider.run(f"{NEW}+vendor.1")
    team.settle()
    assert team.running()["metrics"] == SECOND


def test_a_new_folder_is_not_applied_in_the_old_order(team):
    team.create([addon("cni"), addon("dns")])
    team.tenant.suspend("c1")
    team.kubelets.held = {"cni"}
    team.render([addon("cni"), addon("dns", "cni")], release=SECOND)
    team.tenant.push()
    team.tenant.wait(lambda: team.tenant.is_applied("c1-gate-api"), "the gate")
    assert "test failed" in team.tenant.attempt("c1-dns")["message"]

    patch(team.tenant.server, team.tenant.units()["c1"], {"spec": {"suspend": False}})
    team.tenant.wait(lambda: team.tenant.is_applied("c1"), "the new order")
    assert team.waits("dns")
    assert team.running()["dns"] == FIRST
    team.kubelets.held = set()
    team.settle()
    assert team.running() == {"cni": SECOND, "dns": SECOND}
