"""Draws the declared order. An arrow means that its head waits for its tail."""

from krmkit.mermaid import label

from .order import Ordered

_Edge = tuple[str, str]


def draw(addons: list[Ordered]) -> str:
    ids = {ordered.addon.name: f"a{ordered.number}" for ordered in addons}
    nodes = {ids[ordered.addon.name]: _title(ordered) for ordered in addons}
    needs = [
        (ids[name], ids[ordered.addon.name]) for ordered in addons for name in dict.fromkeys(ordered.addon.depends_on)
    ]

    creation = [
        ("cluster", "api"),
        *(("api", ids[ordered.addon.name]) for ordered in addons if not ordered.needs),
        *needs,
    ]

    upgrade = [("start", "end"), *needs]
    for ordered in addons:
        node = ids[ordered.addon.name]
        edges = {"before": [(node, "start")], "during": [("start", node)], "after": [("end", node)]}
        upgrade += edges.get(ordered.addon.upgrade, [])

    first = {ids[ordered.addon.name] for ordered in addons if ordered.addon.on_delete == "before"}
    deletion = [
        (ids[ordered.addon.name], ids[name])
        for ordered in addons
        if ids[ordered.addon.name] in first
        for name in sorted(ordered.needs)
        if ids[name] in first
    ]
    deletion += [(node, "cluster") for node in nodes if node in first]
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


def _title(ordered: Ordered) -> str:
    return ordered.addon.name + ("\ncontrollers on management" if ordered.addon.placement == "management" else "")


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
