# What the binary has built in, for the webhook configuration and RBAC. A test holds the two equal.
exemptPrefix: "eks:"
exemptRole: AWSServiceRoleForAmazonEKS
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
# The policy's `resources` may not add these.
neverGuarded: [pods, nodes, secrets, events, events.events.k8s.io, leases.coordination.k8s.io]
# Writes to these reach the guard even when EKS holds nothing in them. They are those of the add-ons that are
# `knownByName` in the catalogue.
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
  - eks-pod-identity-agent
  - eks-pod-identity-agent-hybrid
  - eks-pod-identity-agent-hybrid-bottlerocket
