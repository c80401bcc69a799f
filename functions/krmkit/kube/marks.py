"""The labels and annotations by which a later step, or a later render, knows what a step did.

Users store objects that bear them, so their keys and values never change.
"""

import re

from krm_sdk import KubeObject

MANAGED_BY = "app.kubernetes.io/managed-by"
# The mark of the step that generated the object: KIND/NAME.
GENERATED_BY = "krmkit.dev/generated-by"
# The mark of the step that made the object local-config and put a copy in its place, with any `/PART` of its own.
CONSUMED_BY = "krmkit.dev/consumed-by"
# On a template whose name now ends in a hash of its content: the name that the user gave it.
TEMPLATE_NAME = "krmkit.dev/template-name"
LOCAL_CONFIG = "config.kubernetes.io/local-config"
# Tells a later function that an item is decrypted. `name` and `namespace` follow, if they were made from secrets.
DECRYPTED_MARK = "krmkit-decrypted"


def annotation_of(item: KubeObject, key: str) -> str | None:
    """Return an annotation, without parsing an item whose text lacks the key."""
    return item.annotation(key) if item.may_contain(key) else None


def generator_of(item: KubeObject) -> str | None:
    return annotation_of(item, GENERATED_BY)


def consumer_of(item: KubeObject) -> str | None:
    return annotation_of(item, CONSUMED_BY)


def template_name(item: KubeObject) -> str:
    """Return the name that the user gave an object, without the hash that a step has added."""
    stated = annotation_of(item, TEMPLATE_NAME)
    # kustomize may have put a prefix or a suffix around both.
    return re.sub(f"({re.escape(stated)})-[0-9a-f]{{10}}", r"\1", item.name, count=1) if stated else item.name


def is_copy_of(item: KubeObject, source: KubeObject) -> bool:
    """Return whether the step that generated the item consumed this source of the same identity."""
    return f"{consumer_of(source)}/".startswith(f"{generator_of(item)}/") and generator_of(item) is not None


def consume(item: KubeObject) -> None:
    """Make an input local-config. Deleting it would, under kpt, delete the user's source file."""
    if not item.is_local_config:
        item.set_annotation(LOCAL_CONFIG, "true")
