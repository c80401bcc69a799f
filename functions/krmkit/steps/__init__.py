"""The KRM functions, the engine that runs them as steps, and fleets."""
