name: aws-ebs-csi-driver
namespace: kube-system
serviceAccount: ebs-csi-controller-sa
knownByName: true
objects:
  - ebs-csi-controller
  - ebs-csi-node-windows
  - ebs-csi-node
  - ebs-csi-controller-sa
  - ebs-csi-node-sa
  - ebs.csi.aws.com
  - ebs-csi-default-sc
  - ebs-external-attacher-role
  - ebs-csi-node-role
  - ebs-external-provisioner-role
  - ebs-external-resizer-role
  - ebs-external-snapshotter-role
  - ebs-csi-attacher-binding
  - ebs-csi-node-getter-binding
  - ebs-csi-provisioner-binding
  - ebs-csi-resizer-binding
  - ebs-csi-snapshotter-binding
  - ebs-csi-leases-role
  - ebs-csi-leases-rolebinding
labels: [aws-ebs-csi-driver]
settings:
  Deployment/ebs-csi-controller:
    .metadata:
      - {at: .annotations, key: controller.deploymentAnnotations, type: each-key}
    .spec:
      - at: .replicas
        key: controller.replicaCount
        type: integer
        min: 1
        default: 2
        reaches: [its PodDisruptionBudget]
      - {at: .revisionHistoryLimit, key: controller.revisionHistoryLimit, type: integer, default: 10}
    .spec.template:
      - at: .spec.affinity
        key: controller.affinity
        type: merged-map
        default:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 1
                preference:
                  matchExpressions:
                    - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate, auto, hybrid]}
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchExpressions: [{key: app, operator: In, values: [ebs-csi-controller]}]
      - at: .spec.tolerations
        key: controller.tolerations
        type: list
        default:
          - {key: CriticalAddonsOnly, operator: Exists}
          - {effect: NoExecute, operator: Exists, tolerationSeconds: 300}
      - {at: .spec.nodeSelector, key: controller.nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - at: .spec.topologySpreadConstraints
        key: controller.topologySpreadConstraints
        type: list
        eachItemGets: {labelSelector: {matchLabels: {app: ebs-csi-controller}}}
      - {at: .spec.priorityClassName, key: controller.priorityClassName, type: string, default: system-cluster-critical}
      - {at: .spec.dnsConfig, key: controller.dnsConfig, type: map}
      - {at: .spec.volumes, key: controller.volumes, type: added-items, builtIn: [socket-dir]}
      - {at: .metadata.labels, key: controller.podLabels, type: each-key}
      - {at: .metadata.annotations, key: controller.podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="ebs-plugin"]':
      - at: .resources
        key: controller.resources
        type: open-resources
        default: &inherited {requests: {cpu: 10m, memory: 40Mi}, limits: {memory: 256Mi}}
        reaches: [csi-provisioner, csi-attacher, csi-snapshotter, csi-resizer, volumemodifier]
      - at: .env
        key: controller.env
        type: added-variables
        builtIn:
          - CSI_ENDPOINT
          - CSI_NODE_NAME
          - AWS_ACCESS_KEY_ID
          - AWS_SECRET_ACCESS_KEY
          - AWS_EC2_ENDPOINT
          - AWS_SAGEMAKER_ENDPOINT
          - AWS_REGION
      - {at: .envFrom, key: controller.envFrom, type: list, reaches: [every other container]}
      - at: .volumeMounts
        key: controller.volumeMounts
        type: added-items
        builtIn: [/var/lib/csi/sockets/pluginproxy/]
      - at: .args
        key: controller.additionalArgs
        type: added-arguments
        parts:
          - controller
          - --endpoint
          - {part: --extra-tags, key: controller.extraVolumeTags, type: pairs}
          - --k8s-tag-cluster-id
          - {part: --http-endpoint, related: [controller.enableMetrics]}
          - {part: --aws-sdk-debug-log, key: controller.sdkDebugLog, type: switch}
          - {part: --batching, default: true, key: controller.batching, type: switch}
          - {part: --enable-node-local-volumes, key: controller.enableNodeLocalVolumes, type: switch}
          - {part: --logging-format, default: text, key: controller.loggingFormat, type: [text, json]}
          - --user-agent-extra
          - {part: --enable-otel-tracing, related: [controller.otelTracing]}
          - {part: --v, default: 2, key: controller.logLevel, type: integer}
    '.spec.template.spec.containers[name="csi-provisioner"]':
      - {at: .resources, key: sidecars.provisioner.resources, type: map, default: *inherited}
      - at: .env
        key: sidecars.provisioner.env
        type: added-variables
        builtIn: [ADDRESS, ENABLE_VAC_FALLBACK]
      - at: .args
        key: sidecars.provisioner.additionalArgs
        type: added-arguments
        parts:
          - {part: --timeout, default: 60s, givesWay: timeout}
          - --csi-address
          - {part: --v, default: 2, key: sidecars.provisioner.logLevel, type: integer}
          - --feature-gates
          - --extra-create-metadata
          - --leader-election=true
          - {part: --default-fstype, default: ext4, key: controller.defaultFsType, type: string}
          - {part: --kube-api-qps, default: 20, givesWay: load}
          - {part: --kube-api-burst, default: 100, givesWay: load}
          - {part: --worker-threads, default: 100, givesWay: load}
          - {part: --retry-interval-max, default: 30m, givesWay: retry}
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="csi-attacher"]':
      - {at: .resources, key: sidecars.attacher.resources, type: map, default: *inherited}
      - {at: .env, key: sidecars.attacher.env, type: added-variables, builtIn: [ADDRESS]}
      - at: .args
        key: sidecars.attacher.additionalArgs
        type: added-arguments
        parts:
          - {part: --timeout, default: 6m, givesWay: timeout}
          - --csi-address
          - {part: --v, default: 2, key: sidecars.attacher.logLevel, type: integer}
          - --leader-election=true
          - {part: --kube-api-qps, default: 20, givesWay: load}
          - {part: --kube-api-burst, default: 100, givesWay: load}
          - {part: --worker-threads, default: 100, givesWay: load}
          - {part: --retry-interval-max, default: 5m, givesWay: retry}
          - --feature-gates
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="csi-snapshotter"]':
      - {at: .resources, key: sidecars.snapshotter.resources, type: map, default: *inherited}
      - {at: .env, key: sidecars.snapshotter.env, type: added-variables, builtIn: [ADDRESS]}
      - at: .args
        key: sidecars.snapshotter.additionalArgs
        type: added-arguments
        parts:
          - --csi-address
          - --leader-election=true
          - {part: --v, default: 2, key: sidecars.snapshotter.logLevel, type: integer}
          - --extra-create-metadata
          - {part: --kube-api-qps, default: 20, givesWay: load}
          - {part: --kube-api-burst, default: 100, givesWay: load}
          - {part: --worker-threads, default: 100, givesWay: load}
          - {part: --retry-interval-max, default: 30m, givesWay: retry}
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="csi-resizer"]':
      - {at: .resources, key: sidecars.resizer.resources, type: map, default: *inherited}
      - {at: .env, key: sidecars.resizer.env, type: added-variables, builtIn: [ADDRESS, ENABLE_VAC_FALLBACK]}
      - at: .args
        key: sidecars.resizer.additionalArgs
        type: added-arguments
        parts:
          - {part: --timeout, default: 60s, givesWay: timeout}
          - --extra-modify-metadata
          - --csi-address
          - {part: --v, default: 2, key: sidecars.resizer.logLevel, type: integer}
          - --handle-volume-inuse-error=false
          - --leader-election=true
          - {part: --kube-api-qps, default: 20, givesWay: load}
          - {part: --kube-api-burst, default: 100, givesWay: load}
          - {part: --workers, default: 100, givesWay: load}
          - {part: --retry-interval-max, default: 30m, givesWay: retry}
          - --feature-gates
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="volumemodifier"]':
      - {at: .resources, key: sidecars.volumemodifier.resources, type: map, default: *inherited}
      - at: .env
        key: sidecars.volumemodifier.env
        type: added-variables
        builtIn: [ADDRESS, POD_NAME, POD_NAMESPACE]
      - at: .volumeMounts
        key: sidecars.volumemodifier.volumeMounts
        type: added-items
        builtIn: [/var/lib/csi/sockets/pluginproxy/]
      - at: .args
        key: sidecars.volumemodifier.additionalArgs
        type: added-arguments
        parts:
          - {part: --timeout, default: 60s, givesWay: timeout}
          - --csi-address
          - {part: --v, default: 2, key: sidecars.volumemodifier.logLevel, type: integer}
          - --leader-election=true
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="liveness-probe"]':
      - at: .resources
        key: sidecars.livenessProbe.resources
        type: map
        default: &probe {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 32Mi}}
        reaches: [ebs-csi-node, ebs-csi-node-windows]
      - at: .args
        key: sidecars.livenessProbe.additionalArgs
        type: added-arguments
        reaches: [ebs-csi-node, ebs-csi-node-windows]
        parts:
          - --csi-address
          - --probe-timeout=60s
          - {part: --metrics-address, related: [controller.enableMetrics]}
  DaemonSet/ebs-csi-node:
    .metadata:
      - {at: .annotations, key: node.daemonSetAnnotations, type: each-key}
    .spec.template:
      - at: .spec.affinity
        key: node.affinity
        type: merged-map
        reaches: &windows [ebs-csi-node-windows]
        default:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate, auto, hybrid]}
      - at: .spec.tolerations
        key: node.tolerations
        type: list
        default: [{operator: Exists}]
        reaches: *windows
        turnsOff: [node.tolerateAllTaints]
        endsWith:
          - {key: ebs.csi.aws.com/agent-not-ready, operator: Exists}
          - {key: ToBeDeletedByClusterAutoscaler, operator: Exists}
          - {key: karpenter.sh/disrupted, operator: Exists}
          - {key: karpenter.sh/disruption, operator: Exists}
      - at: .spec.nodeSelector
        key: node.nodeSelector
        type: map
        alwaysHas: {kubernetes.io/os: linux}
        reaches: *windows
      - at: .spec.priorityClassName
        key: node.priorityClassName
        type: string
        default: system-node-critical
        reaches: *windows
      - {at: .spec.dnsConfig, key: node.dnsConfig, type: map, reaches: *windows}
      - {at: .spec.hostNetwork, key: node.hostNetwork, type: boolean, default: false}
      - at: .spec.terminationGracePeriodSeconds
        key: node.terminationGracePeriodSeconds
        type: integer
        default: 30
        reaches: *windows
      - {at: .metadata.labels, key: node.podLabels, type: each-key, reaches: *windows}
      - {at: .metadata.annotations, key: node.podAnnotations, type: each-key, reaches: *windows}
    .spec:
      - {at: .revisionHistoryLimit, key: node.revisionHistoryLimit, type: integer, default: 10, reaches: *windows}
    '.spec.template.spec.containers[name="ebs-plugin"]':
      - {at: .resources, key: node.resources, type: open-resources, default: *inherited, reaches: *windows}
      - at: .env
        key: node.env
        type: added-variables
        reaches: *windows
        builtIn: [CSI_ENDPOINT, CSI_NODE_NAME]
      - at: .args
        key: node.additionalArgs
        type: added-arguments
        reaches: *windows
        parts:
          - node
          - --endpoint
          - part: --reserved-volume-attachments
            key: node.reservedVolumeAttachments
            type: integer
            min: 1
            reaches: *windows
          - {part: --http-endpoint, related: [node.enableMetrics]}
          - part: --csi-mount-point-prefix
            default: /var/lib/kubelet/plugins/kubernetes.io/csi/ebs.csi.aws.com/
            related: [node.kubeletPath]
          - {part: --volume-attach-limit, key: node.volumeAttachLimit, type: integer, min: 1, reaches: *windows}
          - {part: --metadata-sources, key: node.metadataSources, type: string, reaches: *windows}
          - {part: --legacy-xfs, key: node.legacyXFS, type: switch, reaches: *windows}
          - {part: --logging-format, default: text, key: node.loggingFormat, type: [text, json], reaches: *windows}
          - {part: --v, default: 2, key: node.logLevel, type: integer, reaches: *windows}
          - {part: --enable-otel-tracing, related: [node.otelTracing]}
    '.spec.template.spec.containers[name="node-driver-registrar"]':
      - {at: .resources, key: sidecars.nodeDriverRegistrar.resources, type: map, default: *probe, reaches: *windows}
      - at: .env
        key: sidecars.nodeDriverRegistrar.env
        type: added-variables
        reaches: *windows
        builtIn: [ADDRESS, DRIVER_REG_SOCK_PATH]
      - at: .args
        key: sidecars.nodeDriverRegistrar.additionalArgs
        type: added-arguments
        reaches: *windows
        parts:
          - --csi-address
          - --kubelet-registration-path
          - part: --http-endpoint
            default: "0.0.0.0:9809"
            prefix: "0.0.0.0:"
            key: sidecars.nodeDriverRegistrar.healthPort
            type: integer
            reaches: [ports, ebs-csi-node-windows]
          - {part: --v, default: 2, key: sidecars.nodeDriverRegistrar.logLevel, type: integer, reaches: *windows}
    '.spec.template.spec.containers[name="liveness-probe"]':
      - at: .resources
        key: sidecars.livenessProbe.resources
        type: map
        default: *probe
        reaches: [ebs-csi-controller, ebs-csi-node-windows]
      - at: .args
        key: sidecars.livenessProbe.additionalArgs
        type: added-arguments
        reaches: [ebs-csi-controller, ebs-csi-node-windows]
        parts:
          - --csi-address
  PodDisruptionBudget/ebs-csi-controller:
    .spec:
      - at: .maxUnavailable
        key: controller.podDisruptionBudget.maxUnavailable
        type: integer-or-percent
        min: 1
        default: 1
      - {at: .minAvailable, key: controller.podDisruptionBudget.minAvailable, type: integer-or-percent, min: 1}
      - {at: .unhealthyPodEvictionPolicy, key: controller.podDisruptionBudget.unhealthyPodEvictionPolicy, type: string}
  CSIDriver/ebs.csi.aws.com:
    .spec:
      - {at: .nodeAllocatableUpdatePeriodSeconds, key: nodeAllocatableUpdatePeriodSeconds, type: integer, default: 10}
related:
  "*":
    .metadata.labels: [customLabels]
    '*.env[name="HTTP*_PROXY"]': [proxy.http_proxy]
    '*.env[name="NO_PROXY"]': [proxy.no_proxy]
    '*.env[name="AWS_USE_FIPS_ENDPOINT"]': [fips]
    '*.env[name="GODEBUG"]': [fips]
  Deployment/ebs-csi-controller:
    '*.containers[name="csi-snapshotter"]$': [sidecars.snapshotter.forceEnable]
    '*.containers[name="volumemodifier"]$': [controller.volumeModificationFeature.enabled]
    '*.containers[*].envFrom': [controller.envFrom]
    '*.env[name="OTEL_*"]': [controller.otelTracing]
    '*.ports[containerPort=330*]': [controller.enableMetrics]
  DaemonSet/ebs-csi-node*:
    '*.containers[*].envFrom': [node.envFrom, controller.envFrom]
    '*.env[name="DISABLE_TAINT_WATCHER"]': [node.serviceAccount.disableMutation]
    '*.env[name="OTEL_*"]': [node.otelTracing]
    '*.ports[containerPort=3302,*]': [node.enableMetrics]
    '*.containers[name="node-driver-registrar"].ports': [sidecars.nodeDriverRegistrar.healthPort]
  DaemonSet/ebs-csi-node:
    '*.env[name="DRIVER_REG_SOCK_PATH"]': [node.kubeletPath]
    '*.volumes[name="kubelet-dir"]': [node.kubeletPath]
    '*.volumes[name="plugin-dir"]': [node.kubeletPath]
    '*.volumes[name="registration-dir"]': [node.kubeletPath]
    '*.volumeMounts[mountPath="*kubelet*"]': [node.kubeletPath]
    '*.volume*[*selinux*]': [node.selinux]
  # Its keys are those of the Linux nodes, which an edit on Windows should not change unasked.
  DaemonSet/ebs-csi-node-windows:
    .spec.revisionHistoryLimit: [node.revisionHistoryLimit]
    .spec.template.metadata.annotations: [node.podAnnotations]
    .spec.template.metadata.labels: [node.podLabels]
    '*.affinity': [node.affinity]
    '*.dnsConfig': [node.dnsConfig]
    '*.nodeSelector': [node.nodeSelector]
    '*.priorityClassName': [node.priorityClassName]
    '*.terminationGracePeriodSeconds': [node.terminationGracePeriodSeconds]
    '*.tolerations': [node.tolerateAllTaints, node.tolerations]
    '*[name="ebs-plugin"].args': [node.additionalArgs, node.logLevel, node.volumeAttachLimit]
    '*[name="ebs-plugin"].env': [node.env]
    '*[name="ebs-plugin"].resources': [node.resources]
    '*[name="liveness-probe"].args': [sidecars.livenessProbe.additionalArgs]
    '*[name="liveness-probe"].resources': [sidecars.livenessProbe.resources]
    '*[name="node-driver-registrar"].args':
      - sidecars.nodeDriverRegistrar.additionalArgs
      - sidecars.nodeDriverRegistrar.logLevel
    '*[name="node-driver-registrar"].env': [sidecars.nodeDriverRegistrar.env]
    '*[name="node-driver-registrar"].resources': [sidecars.nodeDriverRegistrar.resources]
  Service/ebs-csi-controller:
    .metadata.annotations.prometheus.io/*: [controller.enablePrometheusAnnotations]
  Service/ebs-csi-node:
    .metadata.annotations.prometheus.io/*: [node.enablePrometheusAnnotations]
  ServiceAccount/ebs-csi-controller-sa:
    .automountServiceAccountToken: [controller.serviceAccount.automountServiceAccountToken]
  ServiceAccount/ebs-csi-node-sa:
    .automountServiceAccountToken: [node.serviceAccount.automountServiceAccountToken]
  ClusterRole/ebs-csi-node-role:
    .rules: [node.serviceAccount.disableMutation]
  CSIDriver/ebs.csi.aws.com:
    .spec.seLinuxMount: [node.selinux]
noField:
  additionalDaemonSets: adds DaemonSets with names of the user's choice
  controller.podDisruptionBudget.enabled: adds or removes the PodDisruptionBudget
  controller.serviceMonitor: is for a ServiceMonitor, which is not a guarded kind
  debugLogs: sets every `--v` at once, and each has a key of its own
  defaultStorageClass.enabled: adds or removes a StorageClass
  node.enableLinux: adds or removes a DaemonSet
  node.enableWindows: adds or removes a DaemonSet
  node.serviceMonitor: is for a ServiceMonitor, which is not a guarded kind
otherDefaults:
  node.tolerations: node.tolerateAllTaints is true by default, and takes their place
  nodeAllocatableUpdatePeriodSeconds: the chart turns -1 into 10
