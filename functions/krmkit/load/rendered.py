"""Knows the folders that `krmkit render` wrote, by their records."""

import os
from collections.abc import Iterator

from krmkit.record import RECORD, Record, read_record

from .checkout import Checkout, is_within

# Under plan-addons, the objects in this subfolder apply the others.
_MANAGEMENT = "management"


def records_in(checkout: Checkout) -> dict[str, Record]:
    """Return the record of each rendered folder. One that is rendered in place is a source like any other."""
    folders = (os.path.dirname(path) or "." for path in checkout.searched if os.path.basename(path) == RECORD)
    records = {folder: read_record(checkout.root.absolute(folder)) for folder in folders}
    return {
        folder: record
        for folder, record in records.items()
        if not any(version.is_in_place for versions in record.files.values() for version in versions)
    }


def rendered_inputs(records: dict[str, Record]) -> list[str]:
    """Return the files and folders that were rendered into another folder. No manager applies those."""
    paths = ((folder, os.path.normpath(f"{folder}/{name}")) for folder in records for name in records[folder].inputs)
    return [path for folder, path in paths if not is_within(folder, path)]


def rendered_entries(records: dict[str, Record], checkout: Checkout) -> Iterator[tuple[str, ...]]:
    """Yield the folders that each cluster's manager is pointed at. Those of plans share the management cluster."""
    plans = []
    for folder, record in records.items():
        if checkout.below(management := os.path.normpath(f"{folder}/{_MANAGEMENT}")):
            plans.append(management)
        elif record.files and not record.folders:
            yield (folder,)
    if plans:
        yield tuple(plans)
