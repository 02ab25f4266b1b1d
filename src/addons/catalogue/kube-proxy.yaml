name: kube-proxy
namespace: kube-system
knownByName: true
objects: [kube-proxy, kube-proxy-config, "eks:kube-proxy"]
labels: [kube-proxy]
selectors:
  DaemonSet/kube-proxy: {k8s-app: kube-proxy}
alwaysSets:
  ConfigMap/kube-proxy-config:
    .data: [.config]
settings:
  DaemonSet/kube-proxy:
    .spec.template:
      - {at: .metadata.labels, key: podLabels, type: each-key}
      - {at: .metadata.annotations, key: podAnnotations, type: each-key}
    '.spec.template.spec.containers[name="kube-proxy"]':
      - {at: .resources, key: resources, type: resources, default: {requests: {cpu: 100m}}}
  ConfigMap/kube-proxy-config:
    .data:
      - at: .config
        parts:
          - {part: mode, default: iptables, key: mode, type: [iptables, ipvs, nftables]}
          - {part: ipvs.scheduler, default: "", key: ipvs.scheduler, type: string}
          - {part: conntrack.tcpBeLiberal, default: false, key: conntrack.tcpBeLiberal, type: boolean}
          - apiVersion
          - kind
          - bindAddress
          - clientConnection.burst=10
          - clientConnection.contentType
          - clientConnection.kubeconfig
          - clientConnection.qps=5
          - configSyncPeriod=15m0s
          - conntrack.maxPerCore=32768
          - conntrack.min=131072
          - conntrack.tcpCloseWaitTimeout=1h0m0s
          - conntrack.tcpEstablishedTimeout=24h0m0s
          - healthzBindAddress=0.0.0.0:10256
          - iptables.masqueradeBit=14
          - iptables.syncPeriod=30s
          - ipvs.syncPeriod=30s
          - metricsBindAddress=0.0.0.0:10249
          - oomScoreAdj=-998
          - udpIdleTimeout=250ms
