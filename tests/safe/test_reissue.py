"""split-trust refuses output that would put a moved client's old certificate back."""

import pytest

from tests.rigs.pki import make_ca, make_leaf
from tests.rigs.tools import run
from tests.trust.harness import SIGNERS, dump, one_root_plane, tls


@pytest.mark.parametrize(("phase", "status"), [("trust-both", 0), ("reissue", 1), ("split", 1)])
def test_a_moving_certificates_secret_is_refused_once_it_moves(tmp_path, phase, status):
    root = make_ca("root")
    (tmp_path / "plane.yaml").write_text(
        dump([*one_root_plane(), tls("root", root), tls("kcm", make_leaf("kcm", issuer=root))])
    )
    spec = {"rootIssuer": {"name": "root"}, "signers": SIGNERS, "phase": phase}
    (tmp_path / "step.yaml").write_text(dump([{"apiVersion": "krmkit.dev/v1", "kind": "SplitTrust", "spec": spec}]))
    done = run("krmkit", "render", "plane.yaml", "-c", "step.yaml", cwd=tmp_path, check=False)
    assert done.returncode == status, done.stderr
    assert ("would overwrite the reissued certificate of kcm" in done.stderr) == bool(status)
