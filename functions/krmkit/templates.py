"""Fills a cluster's facts into a step's settings."""

import os
from typing import TYPE_CHECKING

from krm_sdk import KrmError, Location, ResourceList

from .model.settings import Settings

if TYPE_CHECKING:
    from .definitions import Description, HasFacts


class Templates:
    """Fills templates with the facts of a list's cluster definition, and adds any warnings to that list."""

    def __init__(self, config: Settings, resources: ResourceList, cluster_name: str | None) -> None:
        """`cluster_name` is given in a fleet, where the list need not hold the definition."""
        self.config = config
        self.at = config.at
        self._resources = resources
        self._cluster_name = cluster_name
        self._clusters: dict[str | None, Description | None] = {}
        self._misspelt: set[tuple[str, Location]] = set()

    def cluster(self, name: str | None = None) -> "Description | None":
        """Return the cluster that the setting `cluster` names, or else the list's only one."""
        from .definitions import choose_definition, describe

        if name not in self._clusters:
            items, at = self._resources.items, self.at("cluster")
            definition = choose_definition(items, name and self.expand(name, at), at)
            self._clusters[name] = describe(definition, items) if definition else None
        return self._clusters[name]

    def expand(self, text: str, at: Location | None = None, *, cluster: "HasFacts | None" = None) -> str:
        """Fill in a template with the facts of this cluster, or else of the list's only one."""
        if "{" not in text:
            return text
        from .definitions import fact_values, fill_template

        self.check_spelling(text, at := at or self.at())

        def value_of(fact: str) -> list[str]:
            if fact == "name" and self._cluster_name is not None:
                return [self._cluster_name]
            if (described := cluster or self.cluster()) is None:
                problem = "this template needs a cluster definition, and the list has none"
                raise KrmError(problem, at, advice="add one, or write the value")
            return fact_values(described, fact, at)

        return fill_template(text, value_of)

    def check_spelling(self, template: str, at: Location) -> None:
        """Warn, once, of what will stay in a template as written though it is nearly a placeholder."""
        from .definitions import misspelt_placeholders

        for text in misspelt_placeholders(template):
            if (text, at) not in self._misspelt:
                self._misspelt.add((text, at))
                self._resources.warning(f"{text} stays as written; write {{cluster}} or {{cluster.FACT}}", at)

    def file(self, path: str, at: Location | None = None) -> str:
        """Return the path of a file that the step names, which must lie in the root. It starts at the step's folder."""
        from .root import Root

        path = os.path.join(self.config.directory, self.expand(path, at))
        Root(self.config.directory).resolve(path, at)
        return path
