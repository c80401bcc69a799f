"""Flux evaluates the gates on the statuses that other releases of Cluster API report. The test writes those."""

from tests.live.flux import patch
from tests.plan_addons.harness import addon, cluster, payload, planned, write
from tests.plan_addons.test_real_server import STATES, VERSIONS, running


def open_gates(tenant, cases):
    """Return whether each case's gate is open. A case is the gate's name, the Cluster's version and its status."""
    units = []
    for number, (gate, version, status) in enumerate(cases):
        definition = cluster(version, name=f"c{number}")
        definition["metadata"]["namespace"] = tenant.namespace
        source = {"name": "fleet", "path": f"c{number}"}
        output = planned("flux", [addon("a", upgrade="after")], [definition, payload("a")], source=source)
        write(tenant.folder / f"c{number}", output.files)
        units.append(output.one("Kustomization", f"c{number}-gate-{gate}"))
        tenant.server.apply(definition)
        # The statuses are those of a second generation.
        patch(tenant.server, definition, {"spec": {"paused": False}})
        patch(tenant.server, definition, {"status": status}, "/status")
    tenant.push()
    names = [tenant.server.apply(unit)["metadata"]["name"] for unit in units]
    said = [tenant.attempt(name) for name in names]
    # A closed gate fails at once. One that timed out would have held a worker.
    assert [one["message"] for one in said if one["status"] != "True" and "failed early" not in one["message"]] == []
    return [one["status"] == "True" for one in said]


def test_the_gates_open_only_when_they_should(tenant):
    # The CRD refuses an empty status, and an empty list of versions.
    states = {name: row for name, row in STATES.items() if name not in ("empty status", "empty versions")}
    for column, gate in enumerate(["api", "version"], 1):
        found = open_gates(tenant, [(gate, "v1.34.1", row[0]) for row in states.values()])
        assert dict(zip(states, found, strict=True)) == {name: row[column] for name, row in states.items()}


def test_a_vendors_suffix_does_not_keep_the_gate_closed(tenant):
    found = open_gates(tenant, [("version", wanted, running(reported)) for wanted, reported, _ in VERSIONS])
    assert [(*row[:2], is_open) for row, is_open in zip(VERSIONS, found, strict=True)] == VERSIONS
