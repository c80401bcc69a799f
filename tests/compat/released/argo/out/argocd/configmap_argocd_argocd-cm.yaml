apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
  labels:
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
data:
  resource.customizations.health.argoproj.io_Application: |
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
  resource.customizations.health.cluster.x-k8s.io_Cluster: |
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
