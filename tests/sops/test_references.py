"""Each reference opens with an input and its output."""

import re
import shutil

from tests.rigs.tools import REPOSITORY, run


def opening(function):
    page = (REPOSITORY / "catalog" / function / "README.md").read_text()
    return re.findall(r"(?ms)^```\w+\n(.*?)^```$", page)[:3]


def test_decrypt_sops_prints_what_its_page_shows(tmp_path):
    shown, step, output = opening("decrypt-sops")
    example = REPOSITORY / "catalog/decrypt-sops/examples/kpt"
    encrypted = shutil.copy(example / "db.enc.yaml", tmp_path / "db.enc.yaml").read_text()
    assert re.fullmatch(re.escape(shown.partition("\n")[2]).replace("…", ".*"), encrypted, re.DOTALL)
    (tmp_path / "krmkit.yaml").write_text(step)
    done = run("krmkit", "render", ".", cwd=tmp_path, env={"SOPS_AGE_KEY_FILE": example / "throwaway-age-key.txt"})
    assert done.stdout == output


def test_check_sops_says_what_its_page_shows(tmp_path):
    secret, step, output = opening("check-sops")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/db.yaml").write_text(secret)
    (tmp_path / "app/krmkit.yaml").write_text(step)
    done = run("krmkit", "render", "app", cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr) == (1, output)
