"""Flux decrypts what `render` passes through, and fails on just the inputs for which `check` has an error."""

import base64
import json

import yaml

from tests.plan_addons.harness import addon, make, stream, write
from tests.rigs import sops
from tests.rigs.tools import run

PASSWORD = "Xq7-made-up-91kd"
OPENED, REFUSED, GARBLED = "opened", "refused", "applied without the password"


def secret(name="db", namespace=None, **fields):
    return make("v1", "Secret", name, namespace, **fields or {"stringData": {"password": PASSWORD}})


def holds_password(stored):
    return any(PASSWORD.encode() in base64.b64decode(value) for value in stored.get("data", {}).values())


def test_flux_decrypts_what_a_plan_passes_through(team):
    def encrypted(name, **metadata):
        clear = secret(name, team.namespace, stringData={"password": PASSWORD}, **metadata)
        return sops.encrypt(stream([clear]), team.tenant.key, flags=sops.SECRET_DATA_ONLY)

    files = encrypted("whole"), encrypted("marked", labels={"addon": "a"}), encrypted("identity")
    addons = [addon("a"), {"name": "b", "select": {"path": "more-0.yaml"}}]
    team.create(addons, *files, flux={"decryptionSecret": "sops-age"})
    assert not [path for path in team.tenant.folder.glob("rendered/**/*.yaml") if PASSWORD in path.read_text()]
    servers = {"workload": team.workload, "management": team.tenant.server}
    assert {
        (place, name, holds_password(stored))
        for place, server in servers.items()
        for name in ("whole", "marked", "identity")
        if (stored := server.get(secret(name, team.namespace)))
    } == {("workload", "whole", True), ("workload", "marked", True), ("management", "identity", True)}


def inputs(key, prefix):
    """Return each folder's files, what Flux does with it, and the rules that have an error for it."""

    def sealed(obj=None, flags=sops.SECRET_DATA_ONLY):
        return sops.encrypt(obj if isinstance(obj, str) else stream([obj or secret()]), key, flags=flags)

    def edited(change):
        change(obj := yaml.safe_load(plain))
        return stream([obj])

    def built(base, patch):
        index = {"resources": ["db.yaml"], "patches": [{"path": "patch.yaml", "target": {"kind": "Secret"}}]}
        return {"db.yaml": base, "patch.yaml": patch, "kustomization.yaml": [index]}

    def generated(field, name, text):
        generator = {"name": "db", field: [name], "options": {"disableNameSuffixHash": True}}
        return {name: text, "kustomization.yaml": [{"secretGenerator": [generator]}]}

    plain, other = sealed(), secret(stringData={"token": PASSWORD})
    values = sops.encrypt(f"password: {PASSWORD}\n", key)
    dotenv = sops.encrypt(f"password={PASSWORD}\n", key, input_type="dotenv")
    encoded = secret(data={"password": base64.b64encode(PASSWORD.encode()).decode()})
    commented = stream([secret()]).replace("  password", "  # sops:enc\n  password")
    flags = ["--encrypted-comment-regex=sops:enc", f"--age={key.recipient}", "--input-type=yaml", "--output-type=yaml"]
    commented = run("sops", "--config=/dev/null", "--encrypt", *flags, "/dev/stdin", stdin=commented).stdout
    with_name = ["--encrypted-regex", "^(name|stringData)$"]
    labelled_whole = {
        "db.yaml": sealed(secret("db", f"{prefix}-everything-labelled"), ()),
        "kustomization.yaml": [{"resources": ["db.yaml"], "labels": [{"pairs": {"team": "web"}}]}],
    }
    move = [[{"op": "move", "from": "/stringData/password", "path": "/stringData/PGPASSWORD"}]]
    labelled = make("v1", "Secret", "db", labels={"team": "web"})
    opted_out = secret(
        stringData={"password": PASSWORD}, annotations={"kustomize.toolkit.fluxcd.io/decrypt": "Disabled"}
    )
    return {
        "string-data": (plain, OPENED),
        "data": (sealed(encoded), OPENED),
        "two-documents": (sealed(stream([secret(), secret("second")])), OPENED),
        "wrong-mac": (edited(lambda obj: obj["metadata"].update(labels={"a": "b"})), OPENED),
        "patched-label": (built(plain, [labelled]), OPENED),
        "encrypted-patch": (built([secret(type="Opaque")], plain), OPENED),
        "dotenv": (generated("envs", "db.env", dotenv), OPENED),
        "generated-file": (generated("files", "values.yaml", values), OPENED),
        "file-in-data": ([secret(data={"values.yaml": base64.b64encode(values.encode()).decode()})], OPENED),
        "file-in-string-data": ([secret(stringData={"values.yaml": values})], GARBLED, "flux-cannot-decrypt"),
        "no-block": (edited(lambda obj: obj.pop("sops")), GARBLED, "no-sops-block"),
        "everything": (sealed(secret("db", f"{prefix}-everything"), ()), OPENED),
        "name": (sealed(secret("db", f"{prefix}-name"), with_name), OPENED),
        "comment": (commented, OPENED),
        "everything-labelled": (labelled_whole, REFUSED, "selector-mismatch"),
        "number": (sealed(secret(stringData={"password": PASSWORD, "port": 5432})), REFUSED, "encrypted-number"),
        "added": (edited(lambda obj: obj["stringData"].update(host="db")), REFUSED, "selector-mismatch"),
        "damaged": (edited(lambda obj: obj["sops"].pop("age")), REFUSED, "damaged-file"),
        "clear-patch": (built(plain, [secret(stringData={"host": "db"})]), REFUSED, "selector-mismatch"),
        "two-keys": (built(plain, sealed(other)), REFUSED, "mixed-data-keys"),
        "moved": (built(plain, move), REFUSED, "moved-value"),
        "opted-out": (sealed(opted_out), GARBLED),
        "no-decryption": (plain, GARBLED, "no-decryption"),
        "unimported-key": (plain, REFUSED, "unimported-key"),
    }


def test_check_has_an_error_for_just_the_inputs_that_flux_cannot_open(tenant):
    cases, units = inputs(tenant.key, tenant.namespace), {}
    misnamed = secret("misnamed", tenant.namespace, stringData={"age.key": tenant.key.identity})
    tenant.server.apply(misnamed)
    for name, (files, *_) in cases.items():
        write(tenant.folder / name, files if isinstance(files, dict) else {"db.yaml": files})
        keys = {"name": "misnamed" if name == "unimported-key" else "sops-age"}
        decryption = {} if name == "no-decryption" else {"decryption": {"provider": "sops", "secretRef": keys}}
        # kustomize cannot move an object whose name is encrypted.
        target = {} if name.startswith(("everything", "name")) else {"targetNamespace": f"{tenant.namespace}-{name}"}
        units[name] = tenant.unit(name, f"./{name}", **target, **decryption)
        tenant.server.apply(make("v1", "Namespace", f"{tenant.namespace}-{name}"))
    sync = [tenant.source(), tenant.unit("root", "./cluster", decryption={"provider": "sops"}), *units.values()]
    key_file = sops.encrypt(stream([misnamed]), tenant.key, flags=sops.SECRET_DATA_ONLY)
    write(tenant.folder, {"cluster/sync.yaml": sync, "cluster/unimported-key.yaml": key_file})
    tenant.push()
    for unit in units.values():
        tenant.server.apply(unit)

    report = json.loads(
        run("krmkit", "check", tenant.folder, "--entry", "cluster", "--format", "json", check=False).stdout
    )
    found = {}
    for name in cases:
        said = tenant.attempt(name)
        stored = tenant.server.get(secret("db", f"{tenant.namespace}-{name}"))
        outcome = REFUSED if said["status"] != "True" else OPENED if holds_password(stored) else GARBLED
        errors = {
            one["rule"].removeprefix("secrets/")
            for one in report["results"]
            if one["severity"] == "error" and one["file"].startswith((f"{name}/", f"cluster/{name}."))
        }
        found[name] = (outcome, *sorted(errors))
    assert found == {name: case[1:] for name, case in cases.items()}
