name: coredns
namespace: kube-system
knownByName: true
objects: [coredns, kube-dns, "system:coredns"]
labels: [coredns, kube-dns]
selectors:
  Deployment/coredns: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
alwaysSets:
  Deployment/coredns:
    .spec.template.spec:
      - .affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
      - .affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution
      - .priorityClassName
      - .serviceAccountName
      - .tolerations
    '.spec.template.spec.containers[name="coredns"]':
      - .args
      - .livenessProbe.initialDelaySeconds
      - .resources.limits.memory
      - .resources.requests.cpu
      - .resources.requests.memory
      - .securityContext.allowPrivilegeEscalation
      - .securityContext.capabilities.add
      - .securityContext.capabilities.drop
      - .securityContext.readOnlyRootFilesystem
  ConfigMap/coredns:
    .data: [.Corefile]
settings:
  Deployment/coredns:
    .spec:
      - {at: .replicas, key: replicaCount, type: integer}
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
                    matchExpressions: [{key: k8s-app, operator: In, values: [kube-dns]}]
      - at: .spec.tolerations
        key: tolerations
        type: list
        default:
          - {effect: NoSchedule, key: node-role.kubernetes.io/control-plane}
          - {key: CriticalAddonsOnly, operator: Exists}
        alsoDefault:
          - {key: CriticalAddonsOnly, operator: Exists}
          - {effect: NoSchedule, key: node-role.kubernetes.io/control-plane}
      - {at: .spec.nodeSelector, key: nodeSelector, type: map}
      - at: .spec.topologySpreadConstraints
        key: topologySpreadConstraints
        type: list
        default:
          - labelSelector: {matchLabels: {k8s-app: kube-dns}}
            maxSkew: 1
            topologyKey: topology.kubernetes.io/zone
            whenUnsatisfiable: ScheduleAnyway
      - {at: .metadata.labels, key: podLabels, type: each-key}
      - {at: .metadata.annotations, key: podAnnotations, type: each-key}
      - {at: .metadata.annotations.eks.amazonaws.com/compute-type, key: computeType, type: compute-type, default: ec2}
    '.spec.template.spec.containers[name="coredns"]':
      - at: .resources
        key: resources
        type: resources
        default: {requests: {cpu: 100m, memory: 70Mi}, limits: {memory: 170Mi}}
  ConfigMap/coredns:
    .data:
      - {at: .Corefile, key: corefile, type: string}
  Service/kube-dns:
    .metadata.annotations:
      - {at: .service.kubernetes.io/topology-mode, key: annotationTopologyMode, type: [Disabled, Auto]}
    .spec:
      - {at: .trafficDistribution, key: trafficDistribution, type: [PreferSameNode, PreferSameZone, PreferClose]}
  PodDisruptionBudget/coredns:
    .spec:
      - {at: .maxUnavailable, key: podDisruptionBudget.maxUnavailable, type: integer-or-percent, default: 1}
      - {at: .minAvailable, key: podDisruptionBudget.minAvailable, type: integer-or-percent}
related:
  Deployment/coredns:
    .spec.replicas: [autoScaling]
noField:
  podDisruptionBudget.enabled: adds or removes the PodDisruptionBudget
