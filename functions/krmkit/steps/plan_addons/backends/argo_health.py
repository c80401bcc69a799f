"""The Lua health checks that make Argo CD's sync waves wait. They are the same in every plan."""

from collections.abc import Iterable

from krm_sdk import KubeObject, Results
from krmkit.kube import ARGO, CLUSTER_API
from krmkit.steps.engine.step import Step

from ..plan import Plan
from ..spec import Spec

# On an Application: `healthy` or `nothing`. On a Cluster: `api`, or the version that it must run, as on
# a control plane.
AWAIT = "krmkit.dev/await"

_APPLICATION = """\
local function same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for key, value in pairs(a) do
    if not same(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end
if (obj.metadata.annotations or {})["krmkit.dev/await"] ~= "healthy" then
  return {status = "Healthy"}
end
local status = obj.status or {}
local sync = status.sync or {}
-- Until it has been compared with this source, its status is about the last one.
if sync.status ~= "Synced" or not same(obj.spec.source, (sync.comparedTo or {}).source) then
  return {status = "Progressing", message = "Waiting for it to sync"}
end
-- Never Degraded, which would fail the parent's sync while a new cluster has no nodes.
if (status.health or {}).status ~= "Healthy" then
  return {status = "Progressing", message = "Waiting for it to be healthy"}
end
return {status = "Healthy"}
"""

# Argo CD gives a script no string library, so a prefix is tested by comparing.
_RUNS = """\
local wanted = ((obj.metadata or {}).annotations or {})["krmkit.dev/await"]
local status = obj.status or {}
local function starts(text, prefix) return text >= prefix and text < prefix .. "~" end
local function extends(a, b) return a == b or starts(a, b .. "+") or starts(a, b .. "-") or starts(a, b .. ".") end
local function is_wanted(version)
  if not starts(version, "v") then version = "v" .. version end
  for _, stage in ipairs({"-alpha.", "-beta.", "-rc."}) do
    if starts(version, wanted .. stage) then return false end
  end
  return extends(version, wanted) or extends(wanted, version)
end
local function all_wanted(versions)
  for _, entry in ipairs(versions) do
    if not is_wanted(entry.version) then return false end
  end
  return #versions > 0
end
local function verdict(reached)
  if reached then return {status = "Healthy"} end
  return {status = "Progressing", message = "Waiting for the control plane to run " .. wanted}
end
"""

_CLUSTER = f"""\
{_RUNS}if (obj.spec or {{}}).paused then return {{status = "Suspended"}} end
if status.phase == "Failed" then return {{status = "Degraded"}} end
if wanted == nil then
  return {{status = status.phase == "Provisioned" and "Healthy" or "Progressing"}}
end
local true_at = {{}}
for _, condition in ipairs(status.conditions or {{}}) do
  if condition.status == "True" then true_at[condition.type] = condition.observedGeneration or -1 end
end
if not true_at.ControlPlaneInitialized then
  return {{status = "Progressing", message = "Waiting for the API server"}}
end
if wanted == "api" then return {{status = "Healthy"}} end
local plane = status.controlPlane or {{}}
if plane.versions then return verdict(all_wanted(plane.versions)) end
-- Before Cluster API 1.14. Without a topology, the control plane's own check waits.
if (obj.spec or {{}}).topology == nil then return {{status = "Healthy"}} end
local reconciled = true_at.TopologyReconciled and true_at.TopologyReconciled == obj.metadata.generation
return verdict(reconciled and plane.upToDateReplicas == plane.replicas)
"""

_CONTROL_PLANE = f"""\
{_RUNS}if wanted == nil then return {{status = "Healthy"}} end
return verdict(all_wanted(status.versions or (status.version and {{{{version = status.version}}}}) or {{}}))
"""

_KEY = "resource.customizations.health.{}_{}"


def awaited_control_planes(control_plane: KubeObject | None, spec: Spec, step: Step) -> list[tuple[str, str]]:
    """Return the group and kind of each control plane that needs a health check. A fleet shares one argocd-cm."""
    if not step.run.fleet:
        return [(control_plane.group, control_plane.kind)] if control_plane else []
    return step.run.once((_KEY, id(spec)), lambda: _fleet_control_planes(spec, step))


def _fleet_control_planes(spec: Spec, step: Step) -> list[tuple[str, str]]:
    orders = [layer.upgrade for addon in spec.addons for layer in addon.overrides]
    if "after" not in (*orders, *(addon.upgrade for addon in spec.addons)):
        return []
    clusters = [definition.item for definition in step.run.fleet]
    referred = {item.get_str("spec", "controlPlaneRef", "kind") for item in clusters if item.group == CLUSTER_API}
    return sorted({(item.group, item.kind) for item in step.run.fleet_items if item.kind in referred})


def health_settings(
    plan: Plan, control_planes: list[tuple[str, str]], namespace: str, step: Step, results: Results
) -> KubeObject | None:
    """Add the checks to the list's own argocd-cm, or else return a ConfigMap that holds only them."""
    checks = {_KEY.format(ARGO, "Application"): _APPLICATION, _KEY.format(CLUSTER_API, "Cluster"): _CLUSTER}
    checks |= {_KEY.format(group, kind): _CONTROL_PLANE for group, kind in control_planes}
    for item in plan.others:
        if item.is_kind("ConfigMap", group="") and item.name == "argocd-cm" and item.namespace in ("", namespace):
            for key, script in checks.items():
                if AWAIT in item.get_str("data", key, default=AWAIT):
                    item.set("data", key, value=script)
                else:
                    problem = "the plan's waves need their own health check here"
                    results.error(f"{problem}; remove this one, and it is filled in", item.at("data", key))
            return None
    if not _were_written(checks, plan, step):
        (step.run.fleet_results if step.run.fleet else results).warning(
            "the waves wait only if Argo CD has the health checks in the folder argocd, which are new or have changed; "
            "write that folder without --strict and merge their keys into argocd-cm, or add argocd-cm to the manifests",
            step.at("backend"),
        )
    # Not among the management objects: the parent would then own argocd-cm, and could wipe its other settings.
    metadata = {"name": "argocd-cm", "namespace": namespace, "labels": {"app.kubernetes.io/part-of": "argocd"}}
    return step.marked({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": checks})


def _were_written(checks: dict[str, str], plan: Plan, step: Step) -> bool:
    """Return whether the last render wrote these checks, for this cluster or for any other of the fleet."""

    def holds_them(items: Iterable[KubeObject]) -> bool:
        found = (item.get_map("data") for item in items if item.kind == "ConfigMap" and item.name == "argocd-cm")
        return any(checks.items() <= data.items() for data in found)

    others = (step.run.previous_output_of(definition.name) for definition in step.run.fleet)
    return holds_them(plan.history.items) or step.run.once(tuple(checks), lambda: any(map(holds_them, others)))
