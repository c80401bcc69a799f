# Objects that an API server accepts. The differential test mutates each of their fields.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: default
  labels: {app.kubernetes.io/name: shop}
  annotations: {example.com/note: any text}
spec:
  replicas: 2
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop, tier: web}, annotations: {example.com/port: "80"}}
    spec:
      serviceAccountName: shop
      hostname: shop
      subdomain: web
      priorityClassName: high
      nodeSelector: {example.com/disk: ssd}
      tolerations: [{key: example.com/busy, operator: Exists, effect: NoSchedule}]
      securityContext: {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
      containers:
      - name: shop
        image: registry.example.com/shop:1
        imagePullPolicy: IfNotPresent
        args: [--verbose]
        ports: [{name: http, containerPort: 8080, hostPort: 80, protocol: TCP}]
        env:
        - {name: MODE, value: live}
        - {name: USER, valueFrom: {configMapKeyRef: {name: shop, key: user}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: shop, key: token, optional: true}}}
        envFrom: [{secretRef: {name: shop}}]
        resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
        readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5}
        livenessProbe: {tcpSocket: {port: 8080}}
        securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: data, mountPath: /data}]
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: data}}
      - {name: users, secret: {secretName: users, defaultMode: 256}}
      - {name: settings, configMap: {name: shop, defaultMode: 256, items: [{key: user, path: user}]}}
      - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  serviceName: db
  podManagementPolicy: Parallel
  selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, ports: [{name: sql, containerPort: 5432}]}]}
  volumeClaimTemplates:
  - metadata: {name: data, labels: {tier: db}}
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: 0 */4 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata: {labels: {app: backup}}
    spec:
      backoffLimit: 1
      template:
        metadata: {labels: {app: backup}}
        spec: {restartPolicy: Never, containers: [{name: backup, image: backup, command: [backup]}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  type: ClusterIP
  selector: {app: shop}
  ports: [{name: http, port: 80, targetPort: http, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: public
  tls: [{hosts: [shop.example.com], secretName: shop-tls}]
  defaultBackend: {service: {name: shop, port: {name: http}}}
  rules:
  - host: shop.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: shop}
spec:
  podSelector: {matchLabels: {app: shop}}
  policyTypes: [Ingress]
  ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 80, protocol: TCP}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {shop.ini: text}
binaryData: {logo: bG9nbw==}
immutable: true
---
apiVersion: v1
kind: Secret
metadata: {name: shop}
type: Opaque
data: {user: bWFkZS11cA==}
stringData: {token: made-up}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: web}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:read"}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "shop:read"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:read"}
subjects: [{kind: ServiceAccount, name: shop, namespace: default}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  maxReplicas: 3
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}
---
apiVersion: schemas.example.com/v1
kind: Widget
metadata: {name: shop, labels: {team: web}}
spec:
  colour: red
  code: ab-1
  size: 3
  share: 0.5
  port: http
  note: text
  tags: [new]
  limits: {speed: 1}
  parts: [{name: wheel, spare: true}]
  settings: {anything: [1], known: {depth: 1}}
  manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner}, data: {a: b}}
status: {phase: Ready}
