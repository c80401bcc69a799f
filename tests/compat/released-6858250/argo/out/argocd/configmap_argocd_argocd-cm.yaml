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
    if (obj.spec or {}).paused then return {status = "Suspended"} end
    if status.phase == "Failed" then return {status = "Degraded"} end
    if wanted == nil then
      return {status = status.phase == "Provisioned" and "Healthy" or "Progressing"}
    end
    local true_at = {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then true_at[condition.type] = condition.observedGeneration or -1 end
    end
    if not true_at.ControlPlaneInitialized then
      return {status = "Progressing", message = "Waiting for the API server"}
    end
    if wanted == "api" then return {status = "Healthy"} end
    local plane = status.controlPlane or {}
    if plane.versions then return verdict(all_wanted(plane.versions)) end
    -- Before Cluster API 1.14. Without a topology, the control plane's own check waits.
    if (obj.spec or {}).topology == nil then return {status = "Healthy"} end
    local reconciled = true_at.TopologyReconciled and true_at.TopologyReconciled == obj.metadata.generation
    return verdict(reconciled and plane.upToDateReplicas == plane.replicas)
