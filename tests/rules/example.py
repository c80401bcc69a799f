"""Reads a rule's example, `examples/TOPIC/some-name.txtar`, which holds a tiny repository.

- The text before the first file says what the example shows.
- A line `-- PATH --` starts a file.
- ` # <- here` ends each line at which the rule must report, and no other. It is not written to the file.
- `<<name>>` stands for one of `throwaway_values`, on one line.
- Each folder `clusters/NAME` gets a `flux-system/gotk-sync.yaml` that applies and decrypts it, unless it has one.
- A file `arguments` has more arguments for `check`. The repository then has one commit, which is empty.
- An example with a `function-config.yaml` is run as a KRM function, and any other by `krmkit check`.
"""

import json
import re
from pathlib import Path

import yaml

from tests.check.harness import bootstrap
from tests.rigs.pki import SERVER, make_ca, make_leaf
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt

EXAMPLES = Path(__file__).parent / "examples"
MARK = " # <- here"


def read_example(rule, values):
    """Return the example's files by path, and the marked (path, line) pairs."""
    text = re.sub(r"<<([\w.-]+)>>", lambda name: values[name[1]], (EXAMPLES / f"{rule}.txtar").read_text())
    _, *parts = re.split(r"^-- (\S+) --\n", text, flags=re.MULTILINE)
    files, marked = {}, set()
    for path, content in zip(parts[::2], parts[1::2], strict=True):
        marked |= {(path, number) for number, line in enumerate(content.splitlines(), 1) if line.endswith(MARK)}
        if cluster := re.match(r"clusters/([^/]+)/", path):
            files = bootstrap(cluster[1], decryption={"provider": "sops"}) | files
        files[path] = content.replace(MARK, "")
    return files, marked


def throwaway_values(key, other_key):
    """Return what sops makes of a Secret with two age keys, and some certificates, as YAML values."""
    values = {"age.identity": key.identity, "age.recipient": key.recipient, "other.recipient": other_key.recipient}
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: made}\nstringData: {password: made-up, port: 5432}\n"
    for prefix in ("", "second."):
        sealed = yaml.safe_load(encrypt(secret, key, flags=SECRET_DATA_ONLY))
        values |= {prefix + name: json.dumps(value) for name, value in sealed["stringData"].items()}
        values[prefix + "sops"] = json.dumps(sealed["sops"])
    root, signer = make_ca("root"), make_ca("signer")
    identities = {
        "root": root,
        "signer": signer,
        "root-client": make_leaf("alice", issuer=root),
        "signer-client": make_leaf("bob", issuer=signer),
        "root-server": make_leaf("api", issuer=root, hosts=["api"], usages=[SERVER]),
        "signer-server": make_leaf("api", issuer=signer, usages=[SERVER]),
    }
    for name, identity in identities.items():
        values |= {f"{name}.crt": json.dumps(identity.cert_pem), f"{name}.key": json.dumps(identity.key_pem)}
    return values | {"root.crt-and-key": json.dumps(root.cert_pem + root.key_pem)}
