# What the binary has built in, for the registration and RBAC. A test holds the two equal.
exemptPrefix: "eks:"
exemptUsers:
  - system:apiserver
  - system:kube-controller-manager
  - system:serviceaccount:kube-system:generic-garbage-collector
  - system:serviceaccount:kube-system:namespace-controller
  - system:serviceaccount:kube-system:deployment-controller
  - system:serviceaccount:kube-system:daemon-set-controller
  - system:serviceaccount:kube-system:clusterrole-aggregation-controller
namespaced:
  - {apiGroups: [""], resources: [configmaps, services, serviceaccounts]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings]}
clusterScoped:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
  - {apiGroups: [storage.k8s.io], resources: [csidrivers, storageclasses]}
addonObjects:
  - aws-node
  - amazon-vpc-cni
  - eniconfigs.crd.k8s.amazonaws.com
  - policyendpoints.networking.k8s.aws
  - coredns
  - kube-dns
  - system:coredns
  - kube-proxy
  - kube-proxy-config
  - eks:kube-proxy
  - ebs-csi-controller
  - ebs-csi-controller-sa
  - ebs-csi-node
  - ebs-csi-node-sa
  - ebs-csi-node-windows
  - ebs.csi.aws.com
  - efs-csi-controller
  - efs-csi-controller-sa
  - efs-csi-node
  - efs-csi-node-sa
  - efs.csi.aws.com
  - eks-pod-identity-agent
