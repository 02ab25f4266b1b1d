name: cert-manager
namespace: cert-manager
objects:
  - cert-manager-cainjector
  - cert-manager
  - cert-manager-webhook
  - challenges.acme.cert-manager.io
  - orders.acme.cert-manager.io
  - certificaterequests.cert-manager.io
  - certificates.cert-manager.io
  - clusterissuers.cert-manager.io
  - issuers.cert-manager.io
  - cert-manager-controller-issuers
  - cert-manager-controller-clusterissuers
  - cert-manager-controller-certificates
  - cert-manager-controller-orders
  - cert-manager-controller-challenges
  - cert-manager-controller-ingress-shim
  - cert-manager-cluster-view
  - cert-manager-view
  - cert-manager-edit
  - "cert-manager-controller-approve:cert-manager-io"
  - cert-manager-controller-certificatesigningrequests
  - "cert-manager-webhook:subjectaccessreviews"
  - "cert-manager-cainjector:leaderelection"
  - "cert-manager:leaderelection"
  - "cert-manager-webhook:dynamic-serving"
labels: [cert-manager]
settings:
  Deployment/cert-manager:
    .spec:
      - {at: .replicas, key: replicaCount, type: integer, default: 2}
    .spec.template:
      - at: .spec.affinity
        key: affinity
        type: merged-map
        default: &affinity
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: kubernetes.io/os, operator: In, values: [linux]}
                    - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
                    - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [hybrid]}
      - at: .spec.tolerations
        key: tolerations
        type: list
        default:
          - {key: CriticalAddonsOnly, operator: Exists}
      - {at: .spec.nodeSelector, key: nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - {at: .spec.topologySpreadConstraints, key: topologySpreadConstraints, type: list}
      - at: .spec.priorityClassName
        key: global.priorityClassName
        type: string
        default: system-cluster-critical
        reaches: [cert-manager-cainjector, cert-manager-webhook]
      - {at: .spec.volumes, key: volumes, type: added-items, builtIn: [config]}
      - {at: .spec.hostAliases, key: hostAliases, type: list}
      - {at: .metadata.labels, key: podLabels, type: each-key}
      - at: .metadata.annotations
        key: podAnnotations
        type: each-key
        builtIn: [prometheus.io/path, prometheus.io/port, prometheus.io/scrape]
    '.spec.template.spec.containers[name="cert-manager-controller"]':
      - {at: .resources, key: resources, type: open-resources}
      - {at: .env, key: extraEnv, type: added-variables, builtIn: [POD_NAMESPACE]}
      - {at: .volumeMounts, key: volumeMounts, type: added-items, builtIn: [/var/cert-manager/config]}
      - at: .args
        key: extraArgs
        type: added-arguments
        parts:
          - --v=2
          - {part: --config, related: [config]}
          - --cluster-resource-namespace
          - --leader-election-namespace=kube-system
          - --acme-http01-solver-image
          - "*"
          - {part: --max-concurrent-challenges, default: 60, key: maxConcurrentChallenges, type: integer, min: 1}
          - {part: --enable-certificate-owner-ref, key: enableCertificateOwnerRef, type: switch}
          - {part: --dns01-recursive-nameservers-only, key: dns01RecursiveNameserversOnly, type: switch}
          - {part: --dns01-recursive-nameservers, key: dns01RecursiveNameservers, type: string}
          - {part: --controllers, related: [disableAutoApproval]}
  PodDisruptionBudget/cert-manager:
    .spec:
      - at: .maxUnavailable
        key: podDisruptionBudget.maxUnavailable
        type: integer-or-percent
        turnsOn: [podDisruptionBudget.enabled]
      - at: .minAvailable
        key: podDisruptionBudget.minAvailable
        type: integer-or-percent
        turnsOn: [podDisruptionBudget.enabled]
  Deployment/cert-manager-cainjector:
    .spec:
      - {at: .replicas, key: cainjector.replicaCount, type: integer, default: 2}
    .spec.template:
      - {at: .spec.affinity, key: cainjector.affinity, type: merged-map, default: *affinity}
      - at: .spec.tolerations
        key: cainjector.tolerations
        type: list
        default:
          - {key: CriticalAddonsOnly, operator: Exists}
      - {at: .spec.nodeSelector, key: cainjector.nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - {at: .spec.topologySpreadConstraints, key: cainjector.topologySpreadConstraints, type: list}
      - at: .spec.priorityClassName
        key: global.priorityClassName
        type: string
        default: system-cluster-critical
        reaches: [cert-manager, cert-manager-webhook]
      - {at: .spec.volumes, key: cainjector.volumes, type: added-items, builtIn: [config]}
      - {at: .metadata.labels, key: cainjector.podLabels, type: each-key}
      - at: .metadata.annotations
        key: cainjector.podAnnotations
        type: each-key
        builtIn: [prometheus.io/path, prometheus.io/port, prometheus.io/scrape]
    '.spec.template.spec.containers[name="cert-manager-cainjector"]':
      - {at: .resources, key: cainjector.resources, type: open-resources}
      - {at: .env, key: cainjector.extraEnv, type: added-variables, builtIn: [POD_NAMESPACE]}
      - at: .args
        key: cainjector.extraArgs
        type: added-arguments
        parts:
          - --v=2
          - {part: --config, related: [cainjector.config]}
          - --leader-election-namespace=kube-system
          - "*"
          - {part: --metrics-listen-address, related: [prometheus.enabled]}
  PodDisruptionBudget/cert-manager-cainjector:
    .spec:
      - at: .maxUnavailable
        key: cainjector.podDisruptionBudget.maxUnavailable
        type: integer-or-percent
        turnsOn: [cainjector.podDisruptionBudget.enabled]
      - at: .minAvailable
        key: cainjector.podDisruptionBudget.minAvailable
        type: integer-or-percent
        turnsOn: [cainjector.podDisruptionBudget.enabled]
  Deployment/cert-manager-webhook:
    .spec:
      - {at: .replicas, key: webhook.replicaCount, type: integer, default: 2}
    .spec.template:
      - {at: .spec.affinity, key: webhook.affinity, type: merged-map, default: *affinity}
      - at: .spec.tolerations
        key: webhook.tolerations
        type: list
        default:
          - {key: CriticalAddonsOnly, operator: Exists}
      - {at: .spec.nodeSelector, key: webhook.nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - {at: .spec.topologySpreadConstraints, key: webhook.topologySpreadConstraints, type: list}
      - at: .spec.priorityClassName
        key: global.priorityClassName
        type: string
        default: system-cluster-critical
        reaches: [cert-manager, cert-manager-cainjector]
      - {at: .spec.volumes, key: webhook.volumes, type: added-items, builtIn: [config]}
      - {at: .spec.hostNetwork, key: webhook.hostNetwork, type: boolean, default: false, reaches: [dnsPolicy]}
      - {at: .metadata.labels, key: webhook.podLabels, type: each-key}
      - at: .metadata.annotations
        key: webhook.podAnnotations
        type: each-key
        builtIn: [prometheus.io/path, prometheus.io/port, prometheus.io/scrape]
    '.spec.template.spec.containers[name="cert-manager-webhook"]':
      - {at: .resources, key: webhook.resources, type: open-resources}
      - {at: .env, key: webhook.extraEnv, type: added-variables, builtIn: [POD_NAMESPACE]}
      - {at: .volumeMounts, key: webhook.volumeMounts, type: added-items, builtIn: [/var/cert-manager/config]}
      - at: .args
        key: webhook.extraArgs
        type: added-arguments
        parts:
          - --v=2
          - {part: --config, related: [webhook.config]}
          - {part: --secure-port, default: 10260, key: webhook.securePort, type: integer, reaches: [ports]}
          - --dynamic-serving-ca-secret-namespace
          - --dynamic-serving-ca-secret-name
          - --dynamic-serving-dns-names
          - "*"
          - {part: --metrics-listen-address, related: [prometheus.enabled]}
  PodDisruptionBudget/cert-manager-webhook:
    .spec:
      - at: .maxUnavailable
        key: webhook.podDisruptionBudget.maxUnavailable
        type: integer-or-percent
        turnsOn: [webhook.podDisruptionBudget.enabled]
      - at: .minAvailable
        key: webhook.podDisruptionBudget.minAvailable
        type: integer-or-percent
        turnsOn: [webhook.podDisruptionBudget.enabled]
related:
  Deployment/*:
    '*.annotations.prometheus.io/*': [prometheus]
    '*.ports[containerPort=9402,*]': [prometheus.enabled]
  Service/*:
    .spec.ports[port=9402,*]: [prometheus]
  Deployment/cert-manager-webhook:
    '*.dnsPolicy': [webhook.hostNetwork]
    '*.ports[containerPort=10260,*]': [webhook.securePort]
  ConfigMap/cert-manager:
    .data: [config]
  ConfigMap/cert-manager-cainjector:
    .data: [cainjector.config]
  ConfigMap/cert-manager-webhook:
    .data: [webhook.config]
  ClusterRole/cert-manager-controller-approve:cert-manager-io:
    .rules: [approveSignerNames]
noField:
  cainjector.enabled: adds or removes the CA injector
  webhook.networkPolicy: is for NetworkPolicies, which are not a guarded kind
