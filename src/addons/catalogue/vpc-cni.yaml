name: vpc-cni
namespace: kube-system
serviceAccount: aws-node
knownByName: true
objects: [aws-node, amazon-vpc-cni, eniconfigs.crd.k8s.amazonaws.com, policyendpoints.networking.k8s.aws]
labels: [aws-node, aws-vpc-cni]
selectors:
  DaemonSet/aws-node: {k8s-app: aws-node}
alwaysSets:
  DaemonSet/aws-node:
    .spec.template.spec:
      - .affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
      - .hostNetwork
      - .priorityClassName
      - .serviceAccountName
      - .tolerations
    '.spec.template.spec.containers[name="aws-node"]':
      - .livenessProbe.initialDelaySeconds
      - .readinessProbe.initialDelaySeconds
      - .resources.requests.cpu
      - .securityContext.capabilities.add
      - ADDITIONAL_ENI_TAGS
      - AWS_VPC_CNI_NODE_PORT_SUPPORT
      - AWS_VPC_ENI_MTU
      - AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG
      - AWS_VPC_K8S_CNI_EXTERNALSNAT
      - AWS_VPC_K8S_CNI_LOGLEVEL
      - AWS_VPC_K8S_CNI_LOG_FILE
      - AWS_VPC_K8S_CNI_RANDOMIZESNAT
      - AWS_VPC_K8S_CNI_VETHPREFIX
      - AWS_VPC_K8S_PLUGIN_LOG_FILE
      - AWS_VPC_K8S_PLUGIN_LOG_LEVEL
      - DISABLE_INTROSPECTION
      - DISABLE_METRICS
      - DISABLE_NETWORK_RESOURCE_PROVISIONING
      - ENABLE_IPv4
      - ENABLE_IPv6
      - ENABLE_POD_ENI
      - ENABLE_PREFIX_DELEGATION
      - WARM_ENI_TARGET
      - WARM_PREFIX_TARGET
    '.spec.template.spec.initContainers[name="aws-vpc-cni-init"]':
      [.resources.requests.cpu, .securityContext.privileged, DISABLE_TCP_EARLY_DEMUX, ENABLE_IPv6]
    '.spec.template.spec.containers[name="aws-eks-nodeagent"]':
      [.args, .resources.requests.cpu, .securityContext.privileged]
  ConfigMap/amazon-vpc-cni:
    .data: [.enable-network-policy-controller, .enable-windows-ipam]
settings:
  DaemonSet/aws-node:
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
                    - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate, hybrid, auto]}
      - {at: .spec.tolerations, key: tolerations, type: list, default: [{operator: Exists}]}
      - at: .spec.volumes
        key: extraVolumes
        type: added-items
        onlyToAdopt: true
        builtIn: [bpf-pin-path, cni-bin-dir, cni-net-dir, log-dir, run-dir, xtables-lock]
      - {at: .metadata.labels, key: podLabels, type: each-key}
      - {at: .metadata.annotations, key: podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="aws-node"]':
      - at: .resources
        key: resources
        type: resources
        default: {requests: {cpu: 25m}}
        reaches: [aws-vpc-cni-init, aws-eks-nodeagent]
      - {at: .livenessProbe.timeoutSeconds, key: livenessProbeTimeoutSeconds, type: integer, default: 10}
      - {at: .readinessProbe.timeoutSeconds, key: readinessProbeTimeoutSeconds, type: integer, default: 10}
      - at: .volumeMounts
        key: extraVolumeMounts
        type: added-items
        onlyToAdopt: true
        reaches: [aws-vpc-cni-init]
        builtIn:
          - /host/opt/cni/bin
          - /host/etc/cni/net.d
          - /host/var/log/aws-routed-eni
          - /var/run/aws-node
          - /run/xtables.lock
      - at: .env
        key: extraEnv
        type: added-variables
        onlyToAdopt: true
        builtIn:
          - CLUSTER_NAME
          - ENABLE_IPv4
          - ENABLE_IPv6
          - MY_NODE_NAME
          - MY_POD_NAME
          - VPC_CNI_VERSION
          - VPC_ID
          - AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER
      - {at: .env, key: env, variables: {ANNOTATE_POD_IP: boolean-string}, reaches: [its ClusterRole]}
      - at: .env
        key: env
        variables:
          ADDITIONAL_ENI_TAGS: string
          AWS_EC2_ENDPOINT: string
          AWS_EXTERNAL_SERVICE_CIDRS: string
          AWS_MANAGE_ENIS_NON_SCHEDULABLE: boolean-string
          AWS_VPC_CNI_NODE_PORT_SUPPORT: boolean-string
          AWS_VPC_ENI_MTU: integer-string
          AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: boolean-string
          AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS: string
          AWS_VPC_K8S_CNI_EXTERNALSNAT: boolean-string
          AWS_VPC_K8S_CNI_LOGLEVEL: string
          AWS_VPC_K8S_CNI_LOG_FILE: string
          AWS_VPC_K8S_CNI_RANDOMIZESNAT: string
          AWS_VPC_K8S_CNI_VETHPREFIX: string
          AWS_VPC_K8S_PLUGIN_LOG_FILE: string
          AWS_VPC_K8S_PLUGIN_LOG_LEVEL: string
          CLUSTER_ENDPOINT: string
          DISABLE_INTROSPECTION: boolean-string
          DISABLE_LEAKED_ENI_CLEANUP: boolean-string
          DISABLE_METRICS: boolean-string
          DISABLE_NETWORK_RESOURCE_PROVISIONING: boolean-string
          DISABLE_POD_V6: boolean-string
          ENABLE_BANDWIDTH_PLUGIN: boolean-string
          ENABLE_IMDS_ONLY_MODE: boolean-string
          ENABLE_MULTI_NIC: boolean-string
          ENABLE_POD_ENI: boolean-string
          ENABLE_PREFIX_DELEGATION: boolean-string
          ENABLE_SUBNET_DISCOVERY: boolean-string
          ENABLE_V4_EGRESS: boolean-string
          ENABLE_V6_EGRESS: boolean-string
          ENI_CONFIG_ANNOTATION_DEF: string
          ENI_CONFIG_LABEL_DEF: string
          INTROSPECTION_BIND_ADDRESS: string
          IP_COOLDOWN_PERIOD: integer-string
          MAX_ENI: integer-string
          MINIMUM_IP_TARGET: integer-string
          NETWORK_POLICY_ENFORCING_MODE: [standard, strict]
          POD_MTU: integer-string
          POD_SECURITY_GROUP_ENFORCING_MODE: string
          WARM_ENI_TARGET: integer-string
          WARM_IP_TARGET: integer-string
          WARM_PREFIX_TARGET: integer-string
        default:
          ADDITIONAL_ENI_TAGS: "{}"
          AWS_VPC_CNI_NODE_PORT_SUPPORT: "true"
          AWS_VPC_ENI_MTU: "9001"
          AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: "false"
          AWS_VPC_K8S_CNI_EXTERNALSNAT: "false"
          AWS_VPC_K8S_CNI_LOGLEVEL: "DEBUG"
          AWS_VPC_K8S_CNI_LOG_FILE: "/host/var/log/aws-routed-eni/ipamd.log"
          AWS_VPC_K8S_CNI_RANDOMIZESNAT: "prng"
          AWS_VPC_K8S_CNI_VETHPREFIX: "eni"
          AWS_VPC_K8S_PLUGIN_LOG_FILE: "/var/log/aws-routed-eni/plugin.log"
          AWS_VPC_K8S_PLUGIN_LOG_LEVEL: "DEBUG"
          DISABLE_INTROSPECTION: "false"
          DISABLE_METRICS: "false"
          DISABLE_NETWORK_RESOURCE_PROVISIONING: "false"
          ENABLE_IMDS_ONLY_MODE: "false"
          ENABLE_MULTI_NIC: "false"
          ENABLE_POD_ENI: "false"
          ENABLE_PREFIX_DELEGATION: "false"
          ENABLE_SUBNET_DISCOVERY: "true"
          NETWORK_POLICY_ENFORCING_MODE: "standard"
          WARM_ENI_TARGET: "1"
          WARM_PREFIX_TARGET: "1"
    '.spec.template.spec.initContainers[name="aws-vpc-cni-init"]':
      - {at: .resources, key: init.resources, type: whole-resources, default: {requests: {cpu: 25m}}}
      - {at: .imagePullPolicy, key: init.image.pullPolicy, type: string, default: Always, alsoDefault: IfNotPresent}
      - at: .env
        key: init.env
        variables:
          DISABLE_TCP_EARLY_DEMUX: boolean-string
          ENABLE_V6_EGRESS: boolean-string
        default:
          DISABLE_TCP_EARLY_DEMUX: "false"
    '.spec.template.spec.containers[name="aws-eks-nodeagent"]':
      - {at: .resources, key: nodeAgent.resources, type: whole-resources, default: {requests: {cpu: 25m}}}
      - at: .imagePullPolicy
        key: nodeAgent.image.pullPolicy
        type: string
        default: Always
        alsoDefault: IfNotPresent
      - at: .args
        parts:
          - --enable-ipv6
          - part: --enable-network-policy
            default: false
            key: enableNetworkPolicy
            type: boolean-string
            reaches: [amazon-vpc-cni]
          - {part: --enable-cloudwatch-logs, default: false, key: nodeAgent.enableCloudWatchLogs, type: boolean-string}
          - part: --enable-policy-event-logs
            default: false
            key: nodeAgent.enablePolicyEventLogs
            type: boolean-string
          - part: --log-file
            default: /var/log/aws-routed-eni/network-policy-agent.log
            key: nodeAgent.networkPolicyAgentLogFileLocation
            type: string
          - part: --metrics-bind-addr
            default: ":8162"
            prefix: ":"
            key: nodeAgent.metricsBindAddr
            type: integer-string
            reaches: [ports]
          - part: --health-probe-bind-addr
            default: ":8163"
            prefix: ":"
            key: nodeAgent.healthProbeBindAddr
            type: integer-string
          - part: --conntrack-cache-cleanup-period
            default: 300
            key: nodeAgent.conntrackCacheCleanupPeriod
            type: integer
          - {part: --conntrack-cache-table-size, default: 524288, key: nodeAgent.conntrackCacheTableSize, type: integer}
          - {part: --log-level, default: debug, key: nodeAgent.logLevel, type: [info, debug, warn, error]}
  ConfigMap/amazon-vpc-cni:
    .data:
      - at: .enable-network-policy-controller
        key: enableNetworkPolicy
        type: boolean-string
        default: "false"
        reaches: [aws-eks-nodeagent]
      - {at: .enable-windows-ipam, key: enableWindowsIpam, type: boolean-string, default: "false"}
      - at: .enable-windows-prefix-delegation
        key: enableWindowsPrefixDelegation
        type: boolean-string
        default: "false"
      - {at: .warm-prefix-target, key: warmWindowsPrefixTarget, type: integer, default: "0"}
      - {at: .warm-ip-target, key: warmWindowsIPTarget, type: integer, default: "1"}
      - {at: .minimum-ip-target, key: minimumWindowsIPTarget, type: integer, default: "3"}
      - {at: .branch-eni-cooldown, key: branchENICooldown, type: integer, default: "60"}
related:
  DaemonSet/aws-node:
    '*.containers[name="aws-eks-nodeagent"]$': [nodeAgent.enabled]
    '*.containers[name="aws-eks-nodeagent"].ports': [nodeAgent.metricsBindAddr]
    '*.initContainers[*].volumeMounts': [extraVolumeMounts]
    '*.volumes[name="bpf-pin-path"]$': [nodeAgent.enabled]
  ClusterRole/aws-node:
    .rules: [env.ANNOTATE_POD_IP]
roles:
  ClusterRole/aws-node:
    always:
      namespaces: [get, list, watch]
      nodes: [get, list, watch]
      pods: [get, list, watch]
      events: [create, list, patch]
      events.events.k8s.io: [create, list, patch]
      eniconfigs.crd.k8s.amazonaws.com: [get, list, watch]
      policyendpoints.networking.k8s.aws: [get, list, watch]
      policyendpoints/status.networking.k8s.aws: [get]
      clusterpolicyendpoints.networking.k8s.aws: [get, list, watch]
      clusterpolicyendpoints/status.networking.k8s.aws: [get]
      cninodes.vpcresources.k8s.aws: [get, list, patch, watch]
      /apis/networking.k8s.aws: [get]
      /apis/networking.k8s.aws/*: [get]
    byKey:
      env.ANNOTATE_POD_IP: {pods: [patch]}
noField:
  eniConfig: makes ENIConfigs, which are not a guarded kind
