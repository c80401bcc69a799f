"""Draws the declared order. An arrow means that its head waits for its tail."""

from krmkit.mermaid import label

from .plan import Planned
from .spec import Addon

_Edge = tuple[str, str]


def draw(addons: list[Planned]) -> str:
    ids = {addon.name: f"a{number}" for addon, number, *_ in addons}
    present = [entry.addon for entry in addons if entry.addon.state == "present"]
    nodes = {ids[addon.name]: _title(addon) for addon in present}
    needs = [(ids[name], ids[addon.name]) for addon in present for name in addon.depends_on]

    creation = [("cluster", "api"), *(("api", ids[addon.name]) for addon in present if not addon.depends_on), *needs]

    upgrade = [("start", "end"), *needs]
    for addon in present:
        node = ids[addon.name]
        edges = {"before": [(node, "start")], "during": [("start", node)], "after": [("end", node)]}
        upgrade += edges.get(addon.upgrade, [])

    first = {ids[addon.name] for addon in present if addon.on_delete == "before"}
    deletion: list[_Edge] = []
    # For each addon, itself if it is deleted first, or else the nearest such among its dependencies.
    nearest: dict[str, list[str]] = {}
    for addon in present:
        node = ids[addon.name]
        below = list(dict.fromkeys(other for name in addon.depends_on for other in nearest[name]))
        nearest[addon.name] = [node] if node in first else below
        deletion += [(node, other) for other in below if node in first]
    followed = {tail for tail, _ in deletion}
    deletion += [(node, "cluster") for node in nodes if node in first and node not in followed]
    orphans = [("cluster", node) for node in nodes if node not in first]

    starts = {"start": "control plane starts upgrading", "end": "control plane is upgraded"}
    lines = [
        "flowchart LR",
        *_subgraph(
            "create", "Creation", {"cluster": "cluster is applied", "api": "API server is up"} | nodes, creation
        ),
        *_subgraph("upgrade", "Upgrade", starts | nodes, upgrade),
        *_subgraph("delete", "Deletion", {"cluster": "cluster is deleted"} | nodes, deletion, orphans),
    ]
    return "\n".join(lines) + "\n"


def _title(addon: Addon) -> str:
    notes = [addon.cluster_selector, "controllers on management" if addon.placement == "management" else None]
    return "\n".join([addon.name, *filter(None, notes)])


def _subgraph(
    name: str, title: str, nodes: dict[str, str], edges: list[_Edge], along: list[_Edge] | None = None
) -> list[str]:
    return [
        f"  subgraph {name}[{label(title)}]",
        *(f"    {name}_{node}[{label(text)}]" for node, text in nodes.items()),
        *(f"    {name}_{tail} --> {name}_{head}" for tail, head in edges),
        *(f"    {name}_{tail} -. with it .-> {name}_{head}" for tail, head in along or []),
        "  end",
    ]
