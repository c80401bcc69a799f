"""The ways in which a user accepts a finding."""

import msgspec

from krm_sdk import KrmError, KubeObject, Location

# For each topic, the annotation whose value `skip` takes an object out of it.
SKIP_ANNOTATIONS = {"networks": "krmkit.dev/inject-cidrs", "secrets": "krmkit.dev/check-sops"}
SKIP_REASON = "the skip annotation"
# In place of a rule: the paths are never an entry, and are never searched.
EXCLUDE = "*"


class Excuse(msgspec.Struct, frozen=True, kw_only=True):
    """Accepts the findings of a rule or a topic: all of them, or those in some files, or those about one name."""

    rule: str
    # Globs. `*` also matches `/`, and a folder stands for all that it holds.
    paths: tuple[str, ...] = ()
    name: str = ""
    reason: str = ""
    # For a comment: the line that it excuses, in the file `at`, and that line's text.
    line: int | None = None
    line_text: str = ""
    # Where the user wrote it.
    at: Location = Location()

    def __str__(self) -> str:
        where = f" in {', '.join(self.paths)}" if self.paths else f" for {self.name}" if self.name else ""
        return f"the exclusion of {self.paths[0]}" if self.rule == EXCLUDE else f"the excuse of {self.rule}{where}"


def skip_advice(topic: str, what: str = "it") -> str:
    return f"annotate {what} `{SKIP_ANNOTATIONS[topic]}: skip`"


def is_skipped(item: KubeObject, topic: str) -> bool:
    """Return whether the object has the topic's `skip` annotation."""
    key = SKIP_ANNOTATIONS.get(topic)
    value = item.annotation(key) if key and item.may_contain(key) else None
    # A wholly encrypted object has the annotation's value encrypted too.
    if key and value is not None and value != "skip" and not value.startswith("ENC["):
        raise KrmError("the only value is skip", item.at("metadata", "annotations", key), advice="remove it to opt in")
    return value is not None
