"""The health checks without which Argo CD's waves do not wait. They are the same for every plan."""

from krm_sdk import KubeObject, Results
from krmkit.engine.step import Step

# On an Application: `healthy` or `nothing`. On a Cluster: `api`, or the version that it must run.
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

_CLUSTER = """\
local wanted = (obj.metadata.annotations or {})["krmkit.dev/await"]
local status = obj.status or {}
if (obj.spec or {}).paused then return {status = "Suspended"} end
if status.phase == "Failed" then return {status = "Degraded"} end
if wanted == nil then
  return {status = status.phase == "Provisioned" and "Healthy" or "Progressing"}
end
local up = false
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "ControlPlaneInitialized" and condition.status == "True" then up = true end
end
if not up then return {status = "Progressing", message = "Waiting for the API server"} end
if wanted == "api" then return {status = "Healthy"} end
local versions = (status.controlPlane or {}).versions or {}
local reached = #versions > 0
for _, each in ipairs(versions) do
  if each.version ~= wanted then reached = false end
end
if not reached then return {status = "Progressing", message = "Waiting for the control plane to run " .. wanted} end
return {status = "Healthy"}
"""

_CHECKS = {
    "resource.customizations.health.argoproj.io_Application": _APPLICATION,
    "resource.customizations.health.cluster.x-k8s.io_Cluster": _CLUSTER,
}


def health_settings(items: list[KubeObject], namespace: str, step: Step, results: Results) -> KubeObject | None:
    """Add the checks to the list's own argocd-cm, or else return a ConfigMap that holds only them."""
    for item in items:
        if item.is_kind("ConfigMap", group="") and item.name == "argocd-cm" and item.namespace in ("", namespace):
            for key, script in _CHECKS.items():
                if AWAIT in item.get_str("data", key, default=AWAIT):
                    item.set("data", key, value=script)
                else:
                    problem = "the plan's waves need their own health check here"
                    results.error(f"{problem}; remove this one, and it is filled in", item.at("data", key))
            return None
    # Not among the management objects: the parent would then own argocd-cm, and could wipe its other settings.
    results.warning(
        "the waves wait only if Argo CD has the two health checks in the folder argocd; merge their keys into "
        "argocd-cm once, or add argocd-cm to the manifests",
        step.at("backend"),
    )
    metadata = {"name": "argocd-cm", "namespace": namespace, "labels": {"app.kubernetes.io/part-of": "argocd"}}
    return step.marked({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": _CHECKS})
