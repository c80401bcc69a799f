"""Refuses a build in which `behavior: merge` has dropped a Secret's `stringData`: kustomize merges only `data`."""

from krm_sdk import KrmError, KubeObject
from krmkit.files import read_objects
from krmkit.kube.kustomization import BEHAVIOR

from ..builds import Build


def require_merges_kept_keys(build: Build, generators: list[tuple[str, str]], decrypted: list[KubeObject]) -> None:
    """Raise an error for a dropped key. `generators` has the name and behavior of each builtin Secret generator."""
    makers = generators + [(item.name, _behavior(item)) for item in _secrets(decrypted)]
    if all(behavior != "merge" for _, behavior in makers):
        return
    files = [file for file, role in build.files.items() if role == "resource"]
    listed = _secrets([item for file in files for item in read_objects(file)])
    makers += [(item.name, "create") for item in listed]
    names = sorted({name for name, behavior in makers if behavior == "create"}, key=lambda name: (-len(name), name))

    def original(name: str) -> str:
        """Return a Secret's name without the prefixes and suffixes that kustomizations added."""
        return next((known for known in names if known in name), name)

    written = [*listed, *_secrets(decrypted)]
    for source in (item for item in written if item.keys("stringData")):
        name = original(source.name)
        behaviors = [behavior for other, behavior in makers if original(other) == name]
        # What a generator replaces is meant to go.
        if "merge" not in behaviors or behaviors.count("replace") > (_behavior(source) == "replace"):
            continue
        built = [item for item in _secrets(build.objects) if original(item.name) == name]
        for key in source.keys("stringData"):
            # Another Secret of this name, in another namespace, may never have had the key.
            holders = sum(item.name == name and _behavior(item) == "create" and _has(item, key) for item in written)
            if sum(not _has(item, key) for item in built) > max(0, behaviors.count("create") - max(holders, 1)):
                problem = "a generator merges into this Secret, and kustomize's merge drops all of its stringData"
                advice = "write these keys under data, or add the generator's keys with a patch"
                raise KrmError(problem, source.at("stringData"), advice=advice)


def _secrets(objects: list[KubeObject]) -> list[KubeObject]:
    return [item for item in objects if item.is_kind("Secret", group="")]


def _behavior(secret: KubeObject) -> str:
    return secret.annotation(BEHAVIOR) or "create"


def _has(secret: KubeObject, key: str) -> bool:
    return secret.has("data", key) or secret.has("stringData", key)
