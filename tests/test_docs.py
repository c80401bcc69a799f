"""The README's commands work, and no page links to nothing."""

import re
import runpy
import shutil

import pytest

from tests.cli.samples import PASSWORD
from tests.rigs.pages import follow_page
from tests.rigs.tools import REPOSITORY, require, run
from tests.ship.pages import follow
from tests.ship.samples import write

PAGES = [
    REPOSITORY / "README.md",
    *sorted(
        page
        for folder in ("docs", "catalog", "examples", "integrations")
        for page in (REPOSITORY / folder).rglob("*.md")
    ),
]


def readme_blocks():
    # The first block installs the package, as tests/ship does, and runs these tests.
    return re.findall(r"(?s)```(?:sh|text)\n(.*?)```", PAGES[0].read_text())[1:]


@pytest.mark.parametrize("tool", ["kustomize", "kpt"])
def test_the_readmes_render_runs_the_three_functions(tool):
    require(tool)
    cd, export, *renders = readme_blocks()[0].splitlines()
    (render,) = [line for line in renders if tool in line.split()]
    output = run("bash", "-ec", f"{cd}; {export}; {render}", cwd=REPOSITORY).stdout
    assert '"Network": "10.32.0.0/14"' in output
    assert "kind: User\n  name: admin@example.com" in output
    assert f"password: {PASSWORD}" in output


def test_the_readmes_check_prints_what_it_shows():
    rendering, checking, shown = readme_blocks()
    assert run("bash", "-c", f"{rendering.splitlines()[0]}; {checking}", cwd=REPOSITORY, check=False).stdout == shown


def test_the_example_of_writing_a_folder_runs(tmp_path):
    manifest = "apiVersion: v1\nkind: Namespace\nmetadata: {{name: {}}}\n"
    write(tmp_path, {f"app/{name}.yaml": manifest.format(name) for name in ("dns", "web")})
    assert follow_page(REPOSITORY / "docs/command.md", tmp_path) == 3


def test_a_labelled_object_goes_where_the_fleet_guide_says(tmp_path):
    binding, addons = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/fleet.md").read_text())
    fleet = shutil.copytree(REPOSITORY / "examples/fleet", tmp_path / "fleet")
    (fleet / "testers.yaml").write_text(f"apiVersion: rbac.authorization.k8s.io/v1\n{binding}")
    render = ["krmkit", "render", "fleet", "--each-cluster", "-o", "rendered"]
    assert "no addon selects ClusterRoleBinding/testers" in run(*render, cwd=tmp_path, check=False).stderr
    steps = fleet / "krmkit.yaml"
    steps.write_text(re.sub(r"( *)addons:\n", rf"\g<0>\1{addons.splitlines()[1]}\n", steps.read_text()))
    run(*render, cwd=tmp_path)
    (written,) = tmp_path.rglob("clusterrolebinding_testers.yaml")
    assert written.parent == tmp_path / "rendered/staging/addons/testers"


def test_after_the_guides_rotation_only_the_new_key_opens_a_file(tmp_path):
    require("sops")
    run("age-keygen", "-o", tmp_path / "old.txt")
    old = run("age-keygen", "-y", tmp_path / "old.txt").stdout.strip()
    files = {
        ".sops.yaml": f"creation_rules:\n- encrypted_regex: ^stringData$\n  age: {old}\n",
        "apps/db.sops.yaml": f"apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\nstringData: {{a: {PASSWORD}}}\n",
        "sync.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n"
        "spec: {path: apps, sourceRef: {kind: GitRepository, name: flux-system}, decryption: {provider: sops}}\n",
    }
    repository = write(tmp_path / "repository", files)
    run("bash", "-ec", "sops encrypt -i apps/db.sops.yaml; git init -q; git add .", cwd=repository)
    secret = repository / "apps/db.sops.yaml"
    before = secret.read_text()
    _, stale, rotated = follow("docs/rotating-a-key.md", repository)
    assert "apps/db.sops.yaml" in stale
    assert "0 errors" in rotated
    # A new data key gives new ciphertext, which `updatekeys` alone does not.
    assert re.search(r"ENC\[.*", before)[0] not in secret.read_text()
    for key, opens in ("old.txt", False), ("new.txt", True):
        done = run("sops", "decrypt", secret, env={"SOPS_AGE_KEY_FILE": tmp_path / key}, check=False)
        assert (PASSWORD in done.stdout) == opens


def test_the_rule_pages_are_current():
    script = runpy.run_path(str(REPOSITORY / "scripts/generate_catalog.py"))
    written = {page.name: page.read_text() for page in script["RULES"].iterdir()}
    assert "## secrets/clear-value\n\nA Secret has a value that is not encrypted." in written["secrets.md"]
    assert written == dict(script["rule_pages"]()), "run `make catalog`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], heading
