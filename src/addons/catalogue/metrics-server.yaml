name: metrics-server
namespace: kube-system
objects:
  - metrics-server
  - metrics-server-nanny-config
  - "system:metrics-server-aggregated-reader"
  - "system:metrics-server-nanny"
  - "system:metrics-server"
  - "metrics-server:system:auth-delegator"
  - metrics-server-nanny
  - metrics-server-auth-reader
labels: [metrics-server]
settings:
  Deployment/metrics-server:
    .spec:
      - {at: .replicas, key: replicas, type: integer, min: 1, default: 2}
    .spec.template:
      - at: .spec.affinity
        key: affinity
        type: merged-map
        default:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: kubernetes.io/os, operator: In, values: [linux]}
                    - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [metrics-server]}]
      - at: .spec.tolerations
        key: tolerations
        type: list
        default:
          - {key: CriticalAddonsOnly, operator: Exists}
      - {at: .spec.nodeSelector, key: nodeSelector, type: map}
      - at: .spec.topologySpreadConstraints
        key: topologySpreadConstraints
        type: list
        default:
          - maxSkew: 1
            topologyKey: topology.kubernetes.io/zone
            whenUnsatisfiable: ScheduleAnyway
            labelSelector:
              matchLabels: {app.kubernetes.io/instance: metrics-server, app.kubernetes.io/name: metrics-server}
      - {at: .spec.priorityClassName, key: priorityClassName, type: string, default: system-cluster-critical}
      - {at: .spec.hostNetwork, key: hostNetwork.enabled, type: boolean, default: false}
      - {at: .metadata.labels, key: podLabels, type: each-key}
      - {at: .metadata.annotations, key: podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="metrics-server"]':
      - {at: .resources, key: resources, type: resources, default: {requests: {cpu: 100m, memory: 200Mi}}}
      - at: .args
        parts:
          - {part: --secure-port, default: 10251, key: containerPort, type: integer, reaches: [ports]}
          - --cert-dir
          - --kubelet-preferred-address-types
          - --kubelet-use-node-status-port
          - --metric-resolution=15s
    '.spec.template.spec.containers[name="metrics-server-nanny"]':
      - {at: .resources, key: addonResizer.resources, type: resources, turnsOn: [addonResizer.enabled]}
  PodDisruptionBudget/metrics-server:
    .spec:
      - at: .maxUnavailable
        key: podDisruptionBudget.maxUnavailable
        type: integer-or-percent
        min: 1
        default: 1
        turnsOn: [podDisruptionBudget.enabled]
      - at: .minAvailable
        key: podDisruptionBudget.minAvailable
        type: integer-or-percent
        min: 1
        turnsOn: [podDisruptionBudget.enabled]
related:
  Deployment/metrics-server:
    '*.containers[name="metrics-server"].ports': [containerPort]
    '*.containers[name="metrics-server-nanny"]$': [addonResizer.enabled]
    '*.volumes[name="nanny-config-volume"]$': [addonResizer.enabled]
