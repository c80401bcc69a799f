"""Turns what a build says of its charts into a unit's contents, with paths from the repository's root."""

import os

from msgspec.structs import replace

from krm_sdk import KubeObject, Location, Result, parse_objects
from krmkit.model.gap import Gap
from krmkit.root import Root

from ..builds import Build
from ..planned_units import Rendered


def values_file(root: Root, path: str) -> KubeObject:
    """Return a file that is no manifest, as the rules get it."""
    item = next(iter(parse_objects(root.read(path, Location(file=path)), source=path)), KubeObject({}))
    item.source = item.path = path
    return item


def rendered_objects(built: Build) -> dict[KubeObject, Rendered]:
    lacks_values = bool(built.lacks_values)
    return {
        item: Rendered(chart, built.made_up.get(item, frozenset()), lacks_values)
        for item, chart in built.charts.items()
    }


def gaps_of(built: Build, root: Root, unit: str) -> list[Gap]:
    """Return what a chart's unit left out, or did without."""
    gaps = [replace(gap, at=_from_root(gap.at, root)) for gap in built.left_out]
    gaps = [replace(gap, what=f"{gap.at.file}:{gap.at.line}" if gap.at.file else f"a part of {unit}") for gap in gaps]
    return gaps + doubts_of(built, unit)


def doubts_of(built: Build, unit: str) -> list[Gap]:
    """Return what was not known of the values of the charts that were rendered."""
    whys = [f"its chart was rendered without some values: {built.lacks_values}"] if built.lacks_values else []
    return [Gap(what=f"the values of {unit}", why=why) for why in [*whys, *built.unvalidated][:1]]


def named_from_root(result: Result, root: Root) -> Result:
    message = result.message.replace(root.base + os.sep, "").replace(root.path, "the repository")
    return replace(result, message=message, location=_from_root(result.location, root))


def _from_root(at: Location, root: Root) -> Location:
    """Return a place with its path from the root. One in a fetched chart is left to the unit's declaration."""
    if not os.path.isabs(at.file):
        return at
    return replace(at, file=os.path.relpath(at.file, root.base)) if root.contains(at.file) else Location()
