apiVersion: v2
name: fieldguard
description: A validating admission webhook that guards EKS add-on fields and aws-auth
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
keywords: [eks, admission, aws-auth]
