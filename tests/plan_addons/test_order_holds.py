"""Generated plans, run through a model of each manager: creation, an upgrade, a fix out of band, deletion."""

from random import Random

import pytest

from tests.plan_addons.harness import NEW, OLD, addon, chart, cluster, payload, planned
from tests.plan_addons.managers import AWAIT, MANAGERS, World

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
        needs = [each["name"] for each in addons if random.random() < 0.3]
        floor = max((latest[each] for each in needs), default=0)
        upgrade = random.choice([*STAGES[floor + (backend == "argo" and floor == 1) :], "independent"])
        latest[name] = STAGES.index(upgrade) if upgrade in STAGES else floor
        on_delete = random.choice(["orphan", "before"]) if backend == "argo" else "orphan"
        addons.append(random.choice([addon, chart])(name, *needs, upgrade=upgrade, onDelete=on_delete))
    return addons


def render(backend, addons, releases, version, upgrading):
    if upgrading:
        # Argo CD cannot keep both orders at once, and the plan refuses to try.
        addons = [a | {"onDelete": "orphan"} for a in addons]
    addons = [a | {"chart": a["chart"] | {"version": releases[a["name"]]}} if "chart" in a else a for a in addons]
    objects = [cluster(version), *(payload(a["name"], releases[a["name"]]) for a in addons if "select" in a)]
    return planned(backend, addons, objects, **({"upgradingFrom": OLD} if upgrading else {})).folders


def commits(backend, addons):
    first, second = (dict.fromkeys((each["name"] for each in addons), release) for release in ("1.0.0", "2.0.0"))
    fixed = second | {addons[-1]["name"]: "2.0.1"}
    states = [(first, OLD, False), (second, NEW, True), (second, NEW, False), (fixed, NEW, False)]
    return [(state, render(backend, addons, *state)) for state in states]


def live_through(backend, addons, history, seed):
    world = World(Random(seed), cni=addons[0]["name"])
    manager = MANAGERS[backend](world)
    for state, folders in history:
        world.declare(addons, *state)
        manager.commit(folders)
        if not world.settle(manager):
            return [*world.breaches, "deadlock"], manager
    return world.breaches, manager


@pytest.mark.parametrize(("backend", "plans"), [("flux", 20), ("argo", 20), ("crs", 3), ("caaph", 3)])
def test_the_declared_order_holds_and_nothing_deadlocks(backend, plans):
    for seed in range(plans):
        addons = random_addons(backend, Random(seed))
        history = commits(backend, addons)
        for schedule in range(4):
            assert live_through(backend, addons, history, schedule)[0] == [], (addons, schedule)


def test_argo_deletes_dependents_first_then_the_cluster_and_leaves_orphans():
    for seed in range(15):
        addons = random_addons("argo", Random(seed))
        _, manager = live_through("argo", addons, commits("argo", addons)[:1], seed)
        turn = {name.removeprefix("c1-"): n for n, names in enumerate(manager.deletions()) for name in names}
        removed = [each for each in addons if each["onDelete"] == "before"]
        assert set(turn) == {"cluster", *(each["name"] for each in removed)}
        for each in removed:
            assert all(turn[each["name"]] < turn[name] for name in ["cluster", *each["dependsOn"]] if name in turn)


def breaches_without(backend, damage):
    history = commits(backend, TYPICAL)
    for _, folders in history:
        for obj in folders["management"]:
            damage(obj)
    return {breach for seed in range(30) for breach in live_through(backend, TYPICAL, history, seed)[0]}


@pytest.mark.parametrize(
    ("backend", "damage", "breach"),
    [
        ("flux", lambda obj: obj["spec"].pop("patches"), "the control plane did not wait for cni"),
        ("flux", lambda obj: obj["spec"].pop("patches"), "dns did not wait for the control plane"),
        ("flux", lambda obj: obj["spec"].pop("wait", None), "dns did not wait for cni"),
        ("argo", lambda obj: obj["spec"]["source"].pop("kustomize"), "the control plane did not wait for cni"),
        ("argo", lambda obj: obj["metadata"]["annotations"].pop(AWAIT), "dns did not wait for the control plane"),
    ],
)
def test_the_model_finds_the_breach_when_a_safeguard_is_taken_out(backend, damage, breach):
    assert breach in breaches_without(backend, damage)


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_a_new_cluster_that_claims_to_be_upgrading_would_deadlock(backend):
    assert live_through(backend, TYPICAL, commits(backend, TYPICAL)[1:2], 0)[0] == ["deadlock"]
    assert "would wait for ever" in planned(backend, TYPICAL, upgradingFrom=OLD).messages("warning")
