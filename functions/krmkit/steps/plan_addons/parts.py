"""Divides an addon into the folders that a manager applies, each to one cluster."""

from typing import NamedTuple

from krm_sdk import KubeObject

from .plan import Plan, Planned


class Part(NamedTuple):
    # With the cluster's name before it, the name of the manager's object.
    name: str
    folder: str
    items: list[KubeObject]
    is_for_workload: bool

    @property
    def is_moved(self) -> bool:
        return self.folder.startswith("controllers/")


def parts_of(planned: Planned) -> list[Part]:
    """Return the parts of an addon with `select`. An addon with no objects has an empty folder, which prunes."""
    name, parts = planned.name, []
    if planned.workload or not (planned.releases or planned.management):
        parts.append(Part(name, f"addons/{name}", planned.workload, True))
    if planned.releases:
        part, folder = (f"{name}.releases", "releases") if parts else (name, "addons")
        parts.append(Part(part, f"{folder}/{name}", planned.releases, False))
    if planned.management:
        parts.append(Part(f"{name}-controller", f"controllers/{name}", planned.management, False))
    return parts


def emptied_parts(planned: Planned, plan: Plan) -> list[Part]:
    """Return an absent addon's parts from the last render, emptied. Moved controllers are deleted without one."""
    units = plan.history.units.get(planned.name, ())
    parts = [Part(unit.part, unit.folder or f"addons/{planned.name}", [], unit.is_for_workload) for unit in units]
    return [part for part in parts if not part.is_moved and not part.name.endswith("-controller.secrets")]
