name: aws-efs-csi-driver
namespace: kube-system
serviceAccount: efs-csi-controller-sa
knownByName: true
objects:
  - efs-csi-controller
  - efs-csi-node
  - efs-csi-controller-sa
  - efs-csi-node-sa
  - efs.csi.aws.com
  - efs-csi-external-provisioner-role
  - efs-csi-external-provisioner-role-describe-secrets
  - efs-csi-node-role
  - efs-csi-provisioner-binding
  - efs-csi-node-binding
  - efs-csi-provisioner-binding-describe-secrets
labels: [aws-efs-csi-driver]
settings:
  Deployment/efs-csi-controller:
    .spec:
      - {at: .replicas, key: controller.replicaCount, type: integer, default: 2}
      - at: .strategy.rollingUpdate
        key: controller.rollingUpdate
        type: map
        default: {maxSurge: 25%, maxUnavailable: 25%}
    .spec.template:
      - {at: .spec.affinity, key: controller.affinity, type: map}
      - at: .spec.tolerations
        key: controller.tolerations
        type: list
        default: [{operator: Exists}]
      - {at: .spec.nodeSelector, key: controller.nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - at: .spec.topologySpreadConstraints
        key: controller.topologySpreadConstraints
        type: list
        eachItemGets: {labelSelector: {matchLabels: {app: efs-csi-controller}}}
      - {at: .spec.priorityClassName, key: controller.priorityClassName, type: string, default: system-cluster-critical}
      - {at: .spec.volumes, key: controller.volumes, type: added-items, builtIn: [socket-dir]}
      - {at: .metadata.labels, key: controller.podLabels, type: each-key}
      - {at: .metadata.annotations, key: controller.podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="efs-plugin"]':
      - {at: .resources, key: controller.resources, type: open-resources, reaches: [csi-provisioner, liveness-probe]}
      - {at: .securityContext, key: controller.containerSecurityContext, type: merged-map, default: {privileged: true}}
      - at: .livenessProbe
        key: controller.livenessProbe
        type: merged-map
        default:
          failureThreshold: 5
          httpGet: {path: /healthz, port: healthz}
          initialDelaySeconds: 10
          periodSeconds: 10
          timeoutSeconds: 3
      - {at: .readinessProbe, key: controller.readinessProbe, type: map}
      - {at: .startupProbe, key: controller.startupProbe, type: map}
      - at: .env
        key: controller.env
        type: added-variables
        builtIn: [CSI_ENDPOINT, CSI_NODE_NAME, AWS_USE_FIPS_ENDPOINT, PORT_RANGE_UPPER_BOUND]
      - at: .volumeMounts
        key: controller.volumeMounts
        type: added-items
        reaches: [liveness-probe]
        builtIn: [/var/lib/csi/sockets/pluginproxy/]
      - at: .args
        parts:
          - --endpoint
          - --logtostderr
          - {part: --v, default: 2, key: controller.logLevel, type: integer, max: 6, reaches: [csi-provisioner]}
          - part: --delete-access-point-root-dir
            default: false
            key: controller.deleteAccessPointRootDir
            type: boolean
          - {part: --adaptive-retry-mode, related: [controller.adaptiveRetryMode]}
          - {part: --debug-logs, default: false, key: debugLogs, type: boolean, reaches: [efs-csi-node]}
          - {part: --http-endpoint, related: [controller.enableMetrics]}
    '.spec.template.spec.containers[name="csi-provisioner"]':
      - {at: .resources, key: sidecars.csiProvisioner.resources, type: map}
      - at: .args
        parts:
          - --csi-address
          - {part: --v, default: 2, key: controller.logLevel, type: integer, max: 6, reaches: [efs-plugin]}
          - --feature-gates
          - --extra-create-metadata
          - --leader-election
          - --leader-election-renew-deadline
          - --leader-election-lease-duration
          - {part: --worker-threads, default: 100, key: controller.workerThreads, type: integer}
          - {part: --timeout, default: 15s, key: controller.timeout, type: string}
    '.spec.template.spec.containers[name="liveness-probe"]':
      - {at: .resources, key: sidecars.livenessProbe.resources, type: map, reaches: [efs-csi-node]}
  DaemonSet/efs-csi-node:
    .spec:
      - at: .updateStrategy.rollingUpdate
        key: node.rollingUpdate
        type: map
        default: {maxSurge: 0, maxUnavailable: 1}
    .spec.template:
      - {at: .spec.tolerations, key: node.tolerations, type: list, default: [{operator: Exists}]}
      - {at: .spec.nodeSelector, key: node.nodeSelector, type: map, alwaysHas: {kubernetes.io/os: linux}}
      - {at: .spec.priorityClassName, key: node.priorityClassName, type: string, default: system-node-critical}
      - at: .spec.volumes
        key: node.volumes
        type: added-items
        builtIn:
          - kubelet-dir
          - plugin-dir
          - registration-dir
          - efs-state-dir
          - efs-utils-config
          - efs-utils-config-legacy
      - {at: .metadata.labels, key: node.podLabels, type: each-key}
      - {at: .metadata.annotations, key: node.podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="efs-plugin"]':
      - {at: .resources, key: node.resources, type: open-resources}
      - at: .livenessProbe
        key: node.livenessProbe
        type: merged-map
        default:
          failureThreshold: 5
          httpGet: {path: /healthz, port: healthz}
          initialDelaySeconds: 10
          periodSeconds: 2
          timeoutSeconds: 3
      - {at: .readinessProbe, key: node.readinessProbe, type: map}
      - {at: .startupProbe, key: node.startupProbe, type: map}
      - at: .env
        key: node.env
        type: added-variables
        builtIn:
          - CSI_ENDPOINT
          - CSI_NODE_NAME
          - CSI_NODE_MEMORY_LIMIT
          - AWS_USE_FIPS_ENDPOINT
          - PORT_RANGE_UPPER_BOUND
      - at: .volumeMounts
        key: node.volumeMounts
        type: added-items
        builtIn: [/var/lib/kubelet, /csi, /var/run/efs, /var/amazon/efs, /etc/amazon/efs-legacy]
      - at: .args
        parts:
          - --endpoint
          - --logtostderr
          - part: --v
            default: 2
            key: node.logLevel
            type: integer
            max: 6
            reaches: [csi-driver-registrar, liveness-probe]
          - {part: --vol-metrics-opt-in, default: false, key: node.volMetricsOptIn, type: boolean}
          - --vol-metrics-refresh-period=240
          - --vol-metrics-fs-rate-limit=5
          - part: --max-inflight-mount-calls-opt-in
            default: false
            key: node.maxInflightMountCallsOptIn
            type: boolean
          - {part: --max-inflight-mount-calls, default: -1, key: node.maxInflightMountCalls, type: integer}
          - {part: --volume-attach-limit-opt-in, default: false, key: node.volumeAttachLimitOptIn, type: boolean}
          - {part: --volume-attach-limit, default: -1, key: node.volumeAttachLimit, type: integer}
          - {part: --force-unmount-after-timeout, default: false, key: node.forceUnmountAfterTimeout, type: boolean}
          - {part: --unmount-timeout, default: 30s, key: node.unmountTimeout, type: string}
          - {part: --debug-logs, default: false, key: debugLogs, type: boolean, reaches: [efs-csi-controller]}
          - {part: --efs-cloudwatch-log-enabled, default: false, key: node.efsCloudWatchLogEnabled, type: boolean}
          - part: --s3files-cloudwatch-log-enabled
            default: true
            key: node.s3filesCloudWatchLogEnabled
            type: boolean
          - part: --s3files-cloudwatch-metrics-enabled
            default: true
            key: node.s3filesCloudWatchMetricsEnabled
            type: boolean
          - {part: --efs-utils-conf-overrides, key: node.efsUtilsConfOverrides, type: string}
          - {part: --s3files-utils-conf-overrides, key: node.s3filesUtilsConfOverrides, type: string}
    '.spec.template.spec.containers[name="csi-driver-registrar"]':
      - {at: .resources, key: sidecars.nodeDriverRegistrar.resources, type: open-resources}
      - at: .args
        parts:
          - --csi-address
          - --kubelet-registration-path
          - {part: --v, default: 2, related: [node.logLevel]}
    '.spec.template.spec.containers[name="liveness-probe"]':
      - {at: .resources, key: sidecars.livenessProbe.resources, type: map, reaches: [efs-csi-controller]}
      - at: .args
        parts:
          - --csi-address
          - --health-port
          - {part: --v, default: 2, related: [node.logLevel]}
  PodDisruptionBudget/efs-csi-controller:
    .spec:
      - at: .minAvailable
        key: controller.podDisruptionBudget.minAvailable
        type: integer-or-percent
        min: 1
        turnsOn: [controller.podDisruptionBudget.enabled]
      - at: .unhealthyPodEvictionPolicy
        key: controller.podDisruptionBudget.unhealthyPodEvictionPolicy
        type: [IfHealthyBudget, AlwaysAllow]
  ServiceAccount/efs-csi-controller-sa:
    .metadata:
      - at: .annotations
        key: controller.serviceAccount.annotations
        type: each-key
        builtIn: [eks.amazonaws.com/role-arn]
  ServiceAccount/efs-csi-node-sa:
    .metadata:
      - {at: .annotations, key: node.serviceAccount.annotations, type: each-key, builtIn: [eks.amazonaws.com/role-arn]}
related:
  "*":
    '*.env[name="AWS_USE_FIPS_ENDPOINT"]': [useFIPS]
  Deployment/efs-csi-controller:
    '*.annotations.prometheus.io/*': [controller.enablePrometheusAnnotations]
    '*.ports[containerPort=3301,*]': [controller.enableMetrics]
  DaemonSet/efs-csi-node:
    '*.env[name="DRIVER_REG_SOCK_PATH"]': [node.kubeletPath]
    '*.volumes[name="kubelet-dir"]': [node.kubeletPath]
    '*.volumes[name="plugin-dir"]': [node.kubeletPath]
    '*.volumes[name="registration-dir"]': [node.kubeletPath]
    '*.volumeMounts[mountPath="*kubelet*"]': [node.kubeletPath]
  # The public chart keeps its own minAvailable beside this key, and no budget may have both.
  PodDisruptionBudget/efs-csi-controller:
    .spec.maxUnavailable: [controller.podDisruptionBudget.maxUnavailable]
noField:
  controller.serviceMonitor: is for a ServiceMonitor, which is not a guarded kind
