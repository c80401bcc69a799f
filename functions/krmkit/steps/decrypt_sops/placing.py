"""Adds generated objects to the list. Name hashes and merges are kustomize's job only where this is its generator."""

from krm_sdk import KrmError, KubeObject, ResourceList, View
from krmkit.kube import API_GROUP
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import BEHAVIOR, NEEDS_HASH
from krmkit.steps.engine.step import Step

_DATA = ("data", "stringData", "binaryData")


def place(resources: ResourceList, made: list[KubeObject], step: Step) -> None:
    config = resources.function_config
    # A generator's own config is its only item.
    own = [item for item in resources.items[:1] if config and (item.kind, item.name) == (config.kind, config.name)]
    is_generator = config is not None and step.caller.rebuilds_items and bool(own or not resources.items)
    if is_generator:
        resources.remove(*(item for item in own if item.group != API_GROUP))
    kinds = {new.kind for new in made}
    present = {_key(item): item for item in resources.items if item.kind in kinds}
    given = set(present.values())
    renamed: dict[tuple[str, str], str] = {}
    for new in made:
        with resources.collecting():
            asks = not is_generator and new.may_contain(NEEDS_HASH, BEHAVIOR)
            is_ours = asks and not _is_same(present.get(_key(new)), new)
            behavior = _take_annotations(new, renamed) if is_ours else "create"
            key = _key(new)
            old = present.get(key)
            if behavior != "create":
                _combine(old, new, behavior)
            elif old is None or (is_generator and new.may_contain(BEHAVIOR)):
                present[key] = new
                resources.items.append(new)
            elif _is_same(old, new):
                old.sensitive = True
            elif step.caller.writes_in_place and old in given:
                # Most likely what an earlier in-place render wrote, but decrypted objects bear no mark to tell by.
                resources.warning(f"replaced by what {step.mark} decrypts; if it was your own, rename one", old)
                ResourceList([old]).upsert(new)
            else:
                raise KrmError(
                    f"{step.mark} makes another object of this name", old, advice="rename one, or set a behavior"
                )
    if renamed:
        from krmkit.kube.renamed_secrets import follow_renames

        follow_renames(resources.items, renamed, resources.results)


def _key(item: KubeObject) -> tuple[object, ...]:
    return *item.identity, item.is_local_config


def _is_same(old: KubeObject | None, new: KubeObject) -> bool:
    return old is not None and old.copy(as_new=True).get() == new.copy(as_new=True).get()


def _take_annotations(new: KubeObject, renamed: dict[tuple[str, str], str]) -> str:
    """Apply the name hash, if it asks for one, and return its behavior."""
    needs_hash, behavior = new.annotation(NEEDS_HASH) in ("true", "True"), new.annotation(BEHAVIOR) or "create"
    if behavior not in ("create", "merge", "replace"):
        raise KrmError("expected create, merge or replace", new.at("metadata", "annotations", BEHAVIOR))
    new.remove_annotation(NEEDS_HASH)
    new.remove_annotation(BEHAVIOR)
    if needs_hash and behavior == "create":
        from .name_hash import name_hash

        if not new.is_kind("Secret", group=""):
            raise KrmError(
                "only a Secret's name is hashed here", new, advice=f"remove {NEEDS_HASH}, or run as a generator"
            )
        name = renamed[new.namespace, new.name] = f"{new.name}-{name_hash(new)}"
        new.name = name
    return behavior


def _combine(old: KubeObject | None, new: KubeObject, behavior: str) -> None:
    if old is None:
        raise KrmError(
            f"there is no such object to {behavior}", new, advice="check its name and namespace, or use create"
        )
    # Views, so that each value is copied as it is written.
    fields = {field: new.at(field) for field in new.keys() if field != "metadata"}
    changes: dict[KeyPath, View] = {}
    for field in ("labels", "annotations"):
        changes |= {("metadata", field, key): new.at("metadata", field, key) for key in new.keys("metadata", field)}
    if behavior == "merge":
        for field in _DATA:
            changes |= {(field, key): new.at(field, key) for key in new.keys(field)}
            fields.pop(field, None)
        if old.has("type") and new.get("type") == "Opaque":
            del fields["type"]
        # A key in the old stringData would win over the new one in data.
        replaced = {key for field in _DATA for key in new.keys(field)}
        stale: list[tuple[str, ...]] = []
        for field in _DATA:
            keys = old.keys(field)
            gone = [(field, key) for key in keys if key in replaced and (field, key) not in changes]
            stale += [(field,)] if gone and len(gone) == len(keys) and not new.keys(field) else gone
    else:
        stale = [(field,) for field in old.keys() if field != "metadata" and field not in fields]
    old.sensitive = True
    old.update({**changes, **{(field,): value for field, value in fields.items()}})
    for path in stale:
        old.remove(*path)
