import re

import krm_sdk
from tests.rigs.tools import require, run
from tests.sdk.tutorial import CONTAINER, KPT, PAGE, REFERENCE, SECTIONS, SETUP, follow_sections


def test_the_tutorial_runs_as_written_and_type_checks(tmp_path):
    require("kustomize")
    assert follow_sections([title for title in SECTIONS if title not in (KPT, CONTAINER)], tmp_path) == 10
    assert "Hold workloads" in run("python", "cap.py", "--help", cwd=tmp_path).stdout
    assert "maxReplicas" in run("python", "cap.py", "--doc", cwd=tmp_path).stdout
    examples = (PAGE.parents[1] / "examples" / "sdk").glob("*.py")
    run("mypy", "--strict", "label.py", "cap.py", "fields.py", "paths.py", *examples, cwd=tmp_path)


def test_the_tutorials_function_runs_under_kpt(tmp_path):
    require("kpt")
    assert follow_sections([*SETUP, KPT], tmp_path) == 5


def test_every_exported_name_is_in_the_reference():
    assert set(krm_sdk.__all__) - set(re.findall(r"\w+", REFERENCE.read_text())) == set()
