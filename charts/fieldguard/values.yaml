# README.md is made from the comments that start with `--`. Run `make docs` after changing one.

# The container image.
image:
  # -- The image's repository. A released chart names the image of its release. With the chart from the source, build your own.
  repository: fieldguard
  # -- The image's tag. If empty, it is the chart's `appVersion`, or none beside a digest.
  tag: ""
  # -- Pins the image, as `sha256:` and 64 hex digits. The tag then decides nothing.
  digest: ""
  # -- When a node pulls the image: `Always`, `IfNotPresent` or `Never`.
  pullPolicy: IfNotPresent
# -- Secrets for pulling the image, such as `[{name: registry}]`.
imagePullSecrets: []

# -- The name of the chart's objects, in place of one made from the release's name. The ServiceAccount is renamed too,
# so an IAM role or a Pod Identity association must know the new name.
fullnameOverride: ""
# -- Labels for every object of the chart, and for the pods. They cannot replace the chart's own, and no selector uses them.
commonLabels: {}

# This is the policy file, and takes every key of docs/reference/policy.md. The webhook configuration and RBAC are built from it too.
policy:
  # -- What happens to a violation: `disabled`, `audit`, `warn` or `enforce`.
  mode: warn
  # -- The namespaces that the guard watches and keeps a ledger of, or `["*"]` for all. Each must exist, since it gets a Role.
  namespaces: [kube-system]
  # What a GitOps tool applies can be guarded too, in custom resources as well. Then make namespaces ["*"].
  # owners: [{preset: argocd}]
  # resources: [nodepools.karpenter.sh]
  # List your admin and node roles, so that no pipeline can drop them from aws-auth.
  # awsAuth:
  #   protect: ["arn:aws:iam::*:role/AWSReservedSSO_AdministratorAccess_*"]

# -- The strictest mode to use, whatever the policy says: `disabled`, `audit` or `warn`. It reaches running pods.
maxMode: ""

# What the guard reads from AWS.
aws:
  # -- Read the authentication mode, the access entries and the node roles from the EKS API. The pods need an IAM role,
  # through IRSA or Pod Identity.
  enabled: false
  # -- The cluster's name in EKS. `aws.enabled` needs it.
  clusterName: ""
  # -- The cluster's region. If empty, it is the one that IRSA or Pod Identity gives the pod.
  region: ""
# The pods' identity.
serviceAccount:
  # -- Annotations for the ServiceAccount, such as `eks.amazonaws.com/role-arn` for IRSA.
  annotations: {}

# -- How many guards run. With two, writes are still checked while one restarts.
replicaCount: 2
# The container's resources.
resources:
  # -- What the scheduler sets aside for a guard.
  requests: {cpu: 10m, memory: 48Mi}
  # -- The most that a guard may use. A policy that covers many thousand objects needs more memory.
  limits: {memory: 128Mi}
# -- The pods' priority class.
priorityClassName: ""
# -- Labels that a node must have to run a guard.
nodeSelector:
  # The image is for Linux, and a cluster may have Windows nodes.
  kubernetes.io/os: linux
# -- The pods' tolerations.
tolerations: []
# -- The pods' affinity. They are spread over nodes and zones without it.
affinity: {}
# -- More annotations for the guard's pods.
podAnnotations: {}
# -- More labels for the guard's pods. They come before `commonLabels`.
podLabels: {}
# -- More environment variables for the guard and for `helm test`, each with a `name`, and a `value` or `valueFrom`.
# One with the name of a variable that the chart sets replaces it.
extraEnv: []

# -- Run on the nodes' network. An overlay CNI needs this, since the control plane cannot reach its pod addresses.
# The namespace must then allow the privileged pod security level, and both ports must be free on the nodes.
hostNetwork: false
# -- The address that both ports listen on. `"::"` is every address, on IPv4 and IPv6 clusters and on a host with IPv6 turned off.
listenAddress: "::"
# The ports that the pods listen on.
ports:
  # -- The port of the webhook. The control plane must be able to reach it on the nodes.
  webhook: 9443
  # -- The port of the metrics and the probes.
  ops: 9090

# The webhook configuration with the API server.
webhook:
  # -- How long the API server waits for a guard before it lets a write pass, from 1 to 3.
  timeoutSeconds: 3
  # -- How often each replica checks that the API server reaches a guard.
  canaryInterval: 1m
  # -- More kinds to check, such as `[{apiGroups: [example.com], resources: [widgets]}]`. The ledger does not watch these,
  # so prefer `policy.resources`.
  extraRules: []
  # -- A label selector. Only writes in the namespaces that it matches reach the guard, and those to cluster-scoped objects.
  # `fieldguard doctor` names the guarded objects that it hides.
  namespaceSelector: {}
  # -- A label selector. Only writes to the objects that it matches reach the guard. Prefer `NotIn` and `DoesNotExist`,
  # since aws-auth often has no labels, and `kubectl scale` never sends any.
  objectSelector: {}

# The webhook's certificate.
tls:
  # -- Where the webhook's certificate comes from: `builtin`, `certManager` or `secret`.
  source: builtin
  # For `source: builtin`.
  builtin:
    # -- The life of each serving certificate. It is renewed after two thirds of that.
    certLifetime: 24h
    # -- How long each CA is valid. It too is renewed after two thirds.
    caLifetime: 365d
  # For `source: certManager`.
  certManager:
    # -- The issuer's `name`, `kind` and `group`. It must fill in `ca.crt`. If empty, the chart makes a CA of its own.
    issuerRef: {}
  # For `source: secret`.
  secret:
    # -- A `kubernetes.io/tls` Secret in the release's namespace.
    name: ""
    # -- The PEM of the CA that signed that Secret's certificate.
    caBundle: ""

# A safeguard that needs no running guard.
protectAwsAuth:
  # -- Add a ValidatingAdmissionPolicy that refuses to delete aws-auth, in any mode and with the guard down.
  enabled: false

# Limits on the traffic to and from the pods.
networkPolicy:
  # -- Add a NetworkPolicy that lets in only the two ports, and lets out only what the guard needs.
  enabled: false
  # -- The peers that may reach the webhook. If empty, any may, since the control plane has no pod to select.
  webhookFrom: []
  # -- The peers that may reach the metrics. If empty, any may.
  opsFrom: []

# Objects for Prometheus and Grafana.
monitoring:
  # The scrape.
  serviceMonitor:
    # -- Add a ServiceMonitor, for the Prometheus Operator.
    enabled: false
    # -- How often the metrics are scraped.
    interval: 30s
    # -- More labels for it, such as the one by which your Prometheus selects monitors.
    labels: {}
    # -- Relabelings of the target before a scrape. `[{targetLabel: cluster, replacement: prod}]` gives the label that the
    # alerts and the dashboard group by.
    relabelings: []
    # -- Relabelings of each sample, before it is stored.
    metricRelabelings: []
  # The alerts.
  prometheusRule:
    # -- Add a PrometheusRule with the alerts.
    enabled: false
    # -- More labels for it, such as the one by which your Prometheus selects rules.
    labels: {}
    # -- Labels for every alert, such as the team that it is routed to.
    alertLabels: {}
    # -- Where your copy of docs/guides/runbooks.md is. Each alert's `runbook_url` is this, with its name as the anchor.
    runbookUrl: ""
    # -- For each alert by its name, any of `enabled`, `severity`, `labels` and `runbookUrl`.
    alerts: {}
  # The dashboard.
  dashboard:
    # -- Add a ConfigMap with the Grafana dashboard.
    enabled: false
    # -- More labels for it.
    labels:
      # What Grafana's sidecar selects by.
      grafana_dashboard: "1"
