"""The KRM function specification's schema of a result."""

from typing import Any, Literal

import msgspec


class _Strict(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    pass


class _Reference(_Strict):
    api_version: str
    kind: str
    name: str
    namespace: str = ""


class _Field(_Strict):
    path: str
    current_value: Any = None
    proposed_value: Any = None


class _File(_Strict):
    path: str
    index: int = 0


class _Result(_Strict):
    message: str
    severity: Literal["error", "warning", "info"] = "error"
    resource_ref: _Reference | msgspec.UnsetType = msgspec.UNSET
    field: _Field | msgspec.UnsetType = msgspec.UNSET
    file: _File | msgspec.UnsetType = msgspec.UNSET
    tags: dict[str, str] = {}


def check_result(result):
    msgspec.convert(result, _Result)
    assert "field" not in result or "resourceRef" in result, result


def test_locations_are_equal_if_they_read_alike():
    from krm_sdk import Document, Location

    found, written = Document.parse("a: {b: 1}").at("a", "b").location, Location(field="a.b", line=1)
    assert found.paths == (("a", "b"),)
    assert (found == written, found != written, hash(found) == hash(written)) == (True, False, True)
    assert found != Location(field="a.c", line=1)
