"""The schema rules refuse nothing that a real kube-apiserver accepts under strict validation.

Run with `-s` to see the share of its refusals that they catch, and with ALL_MUTATIONS=1 to try every mutation.
"""

import copy
import os
import random
import runpy
from collections import Counter

import pytest

from krm_sdk import parse_objects
from krmkit.schemas.built_in import derived
from tests.rigs.apiserver import ApiServer, load_objects
from tests.rigs.tools import REPOSITORY
from tests.schemas.harness import HERE, WIDGET_CRD, judge

SCRIPT = runpy.run_path(str(REPOSITORY / "scripts/derive_schemas.py"))
VALID = load_objects((HERE / "valid.yaml").read_text())
CRDS = parse_objects(WIDGET_CRD.read_text())
SAMPLE = 600
pytestmark = pytest.mark.xdist_group("schemas")

OTHER_TYPES = [None, True, 7, 1.5, "text", ["text"], {"some": "text"}]
TEXTS = ["", "Not_lower", "two words", "a.b", "a/b", "x" * 64, "80"]


@pytest.fixture(scope="module")
def server():
    with ApiServer(extra_flags=SCRIPT["EVERY_API"]) as server:
        server.openapi = server.request("GET", "/openapi/v2").body
        server.install_crds([WIDGET_CRD])
        yield server


def create(server, obj, like):
    """Return the server's answer to a dry run, at the URL of the object `like`."""
    return server.request("POST", f"{server.path(like).rpartition('/')[0]}?dryRun=All&fieldValidation=Strict", obj)


def fields(value, path=()):
    for key, below in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key), below
        yield from fields(below, (*path, key))


def changed(obj, remove, add):
    """Return a copy without the field at the path `remove`, and with the fields that `add` gives by their paths."""

    def holder(path):
        found = obj
        for key in path[:-1]:
            found = found[key]
        return found

    obj = copy.deepcopy(obj)
    if remove:
        del holder(remove)[remove[-1]]
    for path, value in add.items():
        holder(path)[path[-1]] = value
    return obj


def mutations(obj):
    """Yield the class of each mutation, and the arguments of `changed` that make it."""
    for path, value in fields(obj):
        # The URL of a request names the kind and the namespace.
        if path in (("apiVersion",), ("kind",), ("metadata", "namespace")):
            continue
        *above, key = path
        yield "removed", path, {}
        yield from (("type", (), {path: other}) for other in OTHER_TYPES if type(other) is not type(value))
        others = [*TEXTS, value.swapcase()] if isinstance(value, str) else [-1, 0, 70000] * (type(value) is int)
        yield from (("value", (), {path: other}) for other in others)
        if isinstance(key, str):
            yield from (("key", path, {(*above, name): value}) for name in (key[:-1], key.title(), f"{key} x"))
            if parent := next((above[:end] for end in reversed(range(len(above))) if isinstance(above[end], str)), 0):
                yield "level", path, {(*parent, key): value}


def test_the_bundled_schemas_are_those_of_the_pinned_server(server):
    assert SCRIPT["derive"](server.openapi) == SCRIPT["OUTPUT"].read_text()


def test_the_valid_objects_pass(server):
    server.validate(VALID)
    assert judge(VALID, CRDS) == []


def test_no_mutation_that_the_server_accepts_is_reported_and_most_that_it_refuses_are(server):
    every = [(obj, *mutation) for obj in VALID for mutation in mutations(obj)]
    counts, false_alarms = Counter(), []
    for obj, name, *change in every if os.environ.get("ALL_MUTATIONS") else random.Random(1).sample(every, SAMPLE):
        mutant = changed(obj, *change)
        findings, reply = judge([mutant], CRDS), create(server, mutant, obj)
        if reply.status == 201:
            counts["accepted"] += 1
            false_alarms += [(finding.subject, finding.problem, change) for finding in findings]
        else:
            assert reply.status in (400, 422, 500), reply.body
            counts.update(["refused", f"{name} refused"] + ["caught", f"{name} caught"] * bool(findings))
            counts["caught as an error"] += any(finding.severity == "error" for finding in findings)
    print(sorted(counts.items()))
    assert false_alarms == []
    assert counts["accepted"] > SAMPLE / 10
    assert counts["caught"] > 0.8 * counts["refused"]


QUANTITIES = "1 0.5 .5 5. +1 1e3 1E3 1e-3 1e 1E 1Ei 1k 1K 1Ki 1ki 1m 1n 1u 1M 1Mi 1mi 1MB 1MiB 1Gb Mi . 1.2.3 1,5 0x1"
SCHEDULES = (
    "0 0 * * 7|0 0 * * 6|60 * * * *|* 24 * * *|* * 0 * *|* * 31 12 *|* * * 13 *|0 /4 * * *|*/0 * * * *|"
    "5/10 * * * *|5-1 * * * *|1-5/2 * * * *|1,,2 * * * *|? ? ? ? ?|* * * JAN-mar Mon-FRI|* * * * mo|"
    "* * * *|* * * * * *|*-5 * * * *|1-2-3 * * * *|1/2/3 * * * *|+5 * * * *|05 * * * *|* * L * *|"
    "@daily|@Daily|@reboot|@every 1h30m|@every 1.5h|@every 5|@every 1d| 0  0 * * * |H * * * *"
)


@pytest.mark.parametrize(
    ("kind", "path", "texts"),
    [
        ("Deployment", "spec.template.spec.volumes.3.emptyDir.sizeLimit", [*QUANTITIES.split(), "", " 1Gi ", "1 Gi"]),
        ("CronJob", "spec.schedule", SCHEDULES.split("|")),
        ("CronJob", "metadata.name", ["x" * 52, "x" * 53]),
        ("Secret", "data.user", ["YQ==", "YQ", "YQ=", "YW\nJj", "a-b_", "YR==", "YQ==YQ=="]),
        ("Service", "spec.ports.0.targetPort", ["a", "a" * 15, "a" * 16, "a--b", "1a", "1-1", "-a"]),
    ],
)
def test_a_text_is_reported_exactly_if_the_server_refuses_it(server, kind, path, texts):
    (obj,) = [obj for obj in VALID if obj["kind"] == kind]
    path = tuple(int(key) if key.isdigit() else key for key in path.split("."))
    mutants = {text: changed(obj, (), {path: text}) for text in texts}
    refused = {text for text, mutant in mutants.items() if create(server, mutant, obj).status != 201}
    assert {text for text, mutant in mutants.items() if judge([mutant])} == refused != set()


def test_no_kind_takes_a_name_that_is_reported(server):
    reported = []
    for api_version, _, kind in (key.rpartition("/") for key in derived().kinds if not key.endswith("Review")):
        for name in ("a.b", "A_b:c"):
            obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}
            if judge([obj]):
                reported.append((kind, name, "metadata.name" in str(create(server, obj, obj).body.get("message"))))
    assert not [one for one in reported if not one[2]], [one for one in reported if not one[2]]
    assert ("Namespace", "a.b", True) in reported
