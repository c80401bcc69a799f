"""The released SDK names and config fields may grow, and may lose nothing."""

import hashlib
import json
import typing

import pytest

import krm_sdk
from tests.compat.stored import RELEASES
from tests.compat.surface import accepts_the_same_calls, config_breaks, config_surface, sdk_surface
from tests.rigs.tools import REPOSITORY


@pytest.mark.parametrize(
    ("commit", "checksum"),
    [
        ("7321a37", "530a91e92315c87f7c133bb9f2113b4f93f7d9f9774aee1418ff6282378e270b"),
        ("6858250", "02337310702c3a3ca970ce1c6bbf2e6f957a00541944f2d67ba30ccb0eb443da"),
    ],
)
def test_the_stored_files_are_as_the_release_left_them(commit, checksum):
    release = RELEASES[commit]
    files = {path.relative_to(release).as_posix(): path for path in release.rglob("*") if path.is_file()}
    listing = "".join(f"{hashlib.sha256(files[name].read_bytes()).hexdigest()} {name}\n" for name in sorted(files))
    assert hashlib.sha256(listing.encode()).hexdigest() == checksum, (
        "users hold these files as they are; restore them, and make the code take them"
    )


def test_the_sdk_keeps_its_names_and_arguments(release):
    released, current = json.loads((release / "sdk.json").read_text()), sdk_surface()
    assert [name for name in released if name not in current] == []
    changed = {name: (old, current[name]) for name, old in released.items() if old != current[name]}
    assert {name: shapes for name, shapes in changed.items() if not accepts_the_same_calls(*shapes)} == {}


def test_the_sdk_keeps_what_no_signature_shows():
    item = krm_sdk.KubeObject({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    resources = krm_sdk.ResourceList()
    resources.items = [item]
    resources.items.append(item.copy())
    resources.function_config = item
    resources.warning("first", item)
    resources.results.append(krm_sdk.Result("info", "second"))
    resources.results.extend(krm_sdk.KrmError("third").results)
    assert [result.message for result in resources.results] == ["first", "second", "third"]
    assert resources.results[0].location.name == "a"
    assert (len(resources.items), resources.function_config.name, resources.failed) == (2, "a", True)
    assert isinstance(item, krm_sdk.View)
    assert {"error", "warning", "info"} <= set(typing.get_args(krm_sdk.Severity))


def test_every_config_field_takes_what_it_took(release):
    released = json.loads((release / "config-fields.json").read_text())
    assert list(config_breaks(released, config_surface(REPOSITORY / "catalog"))) == []


@pytest.mark.parametrize(
    ("old", "new", "accepted"),
    [
        ("(a, b=)", "(a, b=, c=, *, d=)", True),
        ("(a, *, b, c=)", "(a, *, c=, b=)", True),
        ("attribute", "settable attribute", True),
        ("(a, b=)", "(a)", False),
        ("(a, b=)", "(a, c=)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, b=)", "(a, *, b=)", False),
        ("(a)", "(a, /)", False),
        ("(a, *rest)", "(a, b=, *rest)", False),
        ("(a, **rest)", "(a)", False),
        ("settable attribute", "attribute", False),
        ("attribute", "(self)", False),
    ],
)
def test_only_an_addition_to_a_signature_passes(old, new, accepted):
    assert accepts_the_same_calls(old, new) is accepted


def test_only_an_addition_to_a_config_passes():
    old = {"K": ["object"], "K.a": ["=x", "=y"], "K.b": ["string"]}
    assert not list(config_breaks(old, old | {"K.a": ["string"], "K.c": ["object"], "K.c.d": ["required"]}))
    assert sorted(config_breaks(old, {"K": ["object"], "K.a": ["=x"], "K.c": ["required", "string"]})) == [
        "K.a does not take =y",
        "K.b does not take string",
        "K.c is required",
    ]
