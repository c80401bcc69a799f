"""Generated plans, run through a model of each manager: creation, an upgrade, a fix out of band, deletion."""

from random import Random

import pytest

from tests.plan_addons.harness import NEW, OLD, addon, chart, cluster, payload, planned
from tests.plan_addons.model import MANAGERS
from tests.plan_addons.model.site import HOUR, Site

AWAIT = "krmkit.dev/await"
FLUX_2_7 = {"flux": {"version": "2.7"}}
STAGES = ["before", "during", "after"]
TYPICAL = [
    addon("cni", upgrade="before"),
    addon("proxy", "cni", upgrade="during"),
    addon("dns", "cni", upgrade="after"),
]


def random_addons(backend, random):
    """Declarations that the backend accepts. The first is the CNI, which the others need without saying so."""
    addons, latest = [], {}
    for number in range(random.randint(2, 6)):
        name = f"a{number}"
        if backend in ("crs", "caaph"):
            addons.append(
                (addon if backend == "crs" else chart)(name, upgrade=random.choice(["during", "independent"]))
            )
            continue
        needs = [other["name"] for other in addons if random.random() < 0.3]
        floor = max((latest[need] for need in needs), default=0)
        upgrade = random.choice([*STAGES[floor + (backend == "argo" and floor == 1) :], "independent"])
        latest[name] = STAGES.index(upgrade) if upgrade in STAGES else floor
        on_delete = random.choice(["orphan", "before"]) if backend == "argo" else "orphan"
        addons.append(random.choice([addon, chart])(name, *needs, upgrade=upgrade, onDelete=on_delete))
    return addons


def render(backend, addons, releases, version, upgrading, spec):
    if upgrading:
        # Argo CD cannot keep both orders at once, and the plan refuses to try.
        addons = [a | {"onDelete": "orphan"} for a in addons]
    addons = [a | {"chart": a["chart"] | {"version": releases[a["name"]]}} if "chart" in a else a for a in addons]
    objects = [cluster(version), *(payload(a["name"], releases[a["name"]]) for a in addons if "select" in a)]
    return planned(backend, addons, objects, **spec, **({"upgradingFrom": OLD} if upgrading else {})).folders


def commits(backend, addons, **spec):
    """Creation, an upgrade and a fix. The upgrade takes a second commit, but not under Flux 2.7."""
    first, second = (dict.fromkeys((addon["name"] for addon in addons), release) for release in ("1.0.0", "2.0.0"))
    fixed = second | {addons[-1]["name"]: "2.0.1"}
    upgrade = [(second, NEW, False)] if spec == FLUX_2_7 else [(second, NEW, True), (second, NEW, False)]
    states = [(first, OLD, False), *upgrade, (fixed, NEW, False)]
    return [(state[:2], render(backend, addons, *state, spec)) for state in states]


def live_through(backend, addons, history, seed):
    site = Site(seed, cni=addons[0]["name"])
    manager = MANAGERS[backend](site)
    for state, folders in history:
        site.declare(addons, *state)
        manager.commit(folders)
        if not site.run(2 * HOUR, lambda: site.has_arrived() and manager.is_idle()):
            return [*site.harm, "deadlock"], site
    return site.harm, site


@pytest.mark.parametrize(
    ("backend", "spec", "plans"),
    [("flux", {}, 8), ("flux", FLUX_2_7, 12), ("argo", {}, 12), ("crs", {}, 2), ("caaph", {}, 2)],
)
def test_the_declared_order_holds_and_nothing_deadlocks(backend, spec, plans):
    for seed in range(plans):
        addons = random_addons(backend, Random(seed))
        history = commits(backend, addons, **spec)
        for schedule in range(3):
            assert live_through(backend, addons, history, schedule)[0] == [], (addons, schedule)


def test_argo_deletes_dependents_first_then_the_cluster_and_leaves_orphans():
    for seed in range(10):
        addons = random_addons("argo", Random(seed))
        _, site = live_through("argo", addons, commits("argo", addons)[:1], seed)
        site.delete(site.management, ("Application", "c1"))
        assert site.run(HOUR, lambda site=site: not site.management)
        turn = {name: number for number, name in enumerate(site.deleted)}
        removed = [addon for addon in addons if addon["onDelete"] == "before"]
        assert set(turn) == {"the cluster", *(addon["name"] for addon in removed)}
        for first in removed:
            assert all(
                turn[first["name"]] < turn[name] for name in ["the cluster", *first["dependsOn"]] if name in turn
            )


@pytest.mark.parametrize(
    ("backend", "spec", "damage", "breach"),
    [
        ("flux", {}, lambda obj: obj["spec"].pop("patches"), "the control plane did not wait for cni"),
        ("flux", {}, lambda obj: obj["spec"].pop("patches"), "dns did not wait for the control plane"),
        ("flux", {}, lambda obj: obj["spec"].pop("wait", None), "dns did not wait for cni"),
        ("flux", FLUX_2_7, lambda obj: obj["spec"].pop("patches"), "the control plane did not wait for cni"),
        ("argo", {}, lambda obj: obj["spec"]["source"].pop("kustomize"), "the control plane did not wait for cni"),
        ("argo", {}, lambda obj: obj["metadata"]["annotations"].pop(AWAIT), "dns did not wait for the control plane"),
    ],
)
def test_the_model_finds_the_breach_when_a_safeguard_is_taken_out(backend, spec, damage, breach):
    history = commits(backend, TYPICAL, **spec)
    for _, folders in history:
        for obj in folders["management"]:
            damage(obj)
    assert any(breach in live_through(backend, TYPICAL, history, seed)[0] for seed in range(30))


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_a_new_cluster_that_claims_to_be_upgrading_would_deadlock(backend):
    assert live_through(backend, TYPICAL, commits(backend, TYPICAL)[1:2], 0)[0] == ["deadlock"]
    assert "would wait for ever" in planned(backend, TYPICAL, upgradingFrom=OLD).messages("warning")


def test_under_flux_2_7_it_does_not():
    releases = {addon["name"]: "1.0.0" for addon in TYPICAL}
    history = [((releases, NEW), render("flux", TYPICAL, releases, NEW, True, FLUX_2_7))]
    assert live_through("flux", TYPICAL, history, 0)[0] == []
