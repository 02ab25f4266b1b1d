# No image is published: build one and push it to your own registry (docs/install.md).
image:
  repository: fieldguard
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
commonLabels: {}
fullnameOverride: ""

# The policy file (docs/policy.md). The registration and RBAC are built from it too.
policy:
  mode: warn
  namespaces: [kube-system]
  # What a GitOps tool applies can be guarded too, in custom resources as well. Then make namespaces ["*"].
  # owners: [{preset: argocd}]
  # resources: [nodepools.karpenter.sh]
  # List your admin and node roles, so that no pipeline can drop them from aws-auth.
  # awsAuth:
  #   protect: ["arn:aws:iam::*:role/AWSReservedSSO_AdministratorAccess_*"]

# Caps every mode in the policy, for a quick retreat: disabled, audit or warn.
maxMode: ""

# Read the authentication mode, the access entries and the roles of node groups and Fargate profiles from the EKS API.
# The pods need an IAM role, through IRSA or Pod Identity (docs/install.md).
aws:
  enabled: false
  clusterName: ""
  region: "" # the one that IRSA or Pod Identity gives the pod
serviceAccount:
  # For IRSA: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/fieldguard"}
  annotations: {}

replicaCount: 2
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 128Mi}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
extraEnv: []

# Needed with an overlay CNI, where the control plane cannot reach pod addresses.
# The namespace must then allow the privileged pod security level, and both ports must be free on the nodes.
hostNetwork: false
# "::" on an IPv6 cluster.
listenAddress: 0.0.0.0
ports:
  webhook: 9443
  ops: 9090

webhook:
  timeoutSeconds: 3
  canaryInterval: 1m
  # More kinds to judge, such as [{apiGroups: [example.com], resources: [widgets]}].
  # The ledger does not watch these, so prefer policy.resources.
  extraRules: []
  namespaceSelector: {}
  objectSelector: {}

tls:
  # builtin, certManager or secret
  source: builtin
  builtin:
    certLifetime: 24h
    caLifetime: 365d
  certManager:
    # Empty: the chart makes a CA of its own. Another issuer must fill in ca.crt.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret in the release's namespace, and the PEM of the CA that signed it.
    name: ""
    caBundle: ""

# A ValidatingAdmissionPolicy that refuses to delete aws-auth, in any mode and with the guard down.
protectAwsAuth:
  enabled: false

networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty allows any source, since the control plane has no pod to select.
  webhookFrom: []
  opsFrom: []

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
    relabelings: []
    metricRelabelings: []
  prometheusRule:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    # What Grafana's sidecar selects.
    labels:
      grafana_dashboard: "1"
