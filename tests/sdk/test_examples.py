"""The ports of kpt's catalog functions, in process and under real kpt."""

import runpy
import shutil

import pytest
import yaml

from krm_sdk.testing import assert_golden
from tests.rigs.tools import REPOSITORY, run
from tests.sdk.result_schema import check_result

EXAMPLES = REPOSITORY / "examples" / "sdk"
# What each output must hold, whatever its golden file says.
PINNED = {
    "set_labels/workload": ["tier: shop # set by the platform", 'canary: "no"', "matchLabels:\n      tier: shop\n---"],
    "set_namespace/references": ["/namespaces/shop/ServiceAccount/web,/namespaces/other/", "namespace: shop\n- kind"],
    "apply_setters/fields": ["replicas: 3 #", 'version: "1.10" #', "image: nginx:1.10 #", "- b\n  - 1.10\n"],
    "apply_setters/not-a-list": ["[error] App/web spec.zones: the setter zones must be a list"],
}


@pytest.mark.parametrize("name", PINNED)
def test_an_example_gives_its_golden_output(name, snapshot):
    case = EXAMPLES / "testdata" / name
    function = case.parent.name
    module = runpy.run_path(str(EXAMPLES / f"{function}.py"))
    output = assert_golden(module[function], case, snapshot, config=module[function.title().replace("_", "")])
    for result in output.results:
        check_result(result.to_dict())
    expected = (case / "expected.yaml").read_text()
    assert [text for text in PINNED[name] if text not in expected] == []


@pytest.mark.parametrize("name", PINNED)
def test_kpt_writes_the_same(name, tmp_path):
    case = EXAMPLES / "testdata" / name
    shutil.copy(case / "input.yaml", tmp_path)
    function = EXAMPLES / f"{case.parent.name}.py"
    done = run("kpt", "fn", "eval", tmp_path, "--exec", function, "--fn-config", case / "config.yaml", check=False)
    written, expected = (tmp_path / "input.yaml").read_text(), (case / "expected.yaml").read_text()
    assert done.returncode == ("[error]" in expected), done.stderr
    assert list(yaml.safe_load_all(written)) == list(yaml.safe_load_all(expected))
    assert written.count(" # ") == expected.count(" # ")
