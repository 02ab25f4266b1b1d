{{- if .Values.protectAwsAuth.enabled }}
{{- $name := printf "%s-keep-aws-auth" (include "fieldguard.name" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "fieldguard.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: kube-system
    resourceRules:
      # No resourceNames: a delete of a collection names no object in the request.
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}
  validations:
    - expression: |-
        oldObject.metadata.name != "aws-auth" || {{ include "fieldguard.isEks" (.Files.Get "guarded.yaml" | fromYaml) }}
      reason: Forbidden
      message: >-
        fieldguard: deleting aws-auth would cut off every node and user that it maps. Edit it in place, or run
        `terraform state rm` on it. To go ahead anyway: kubectl delete validatingadmissionpolicybinding {{ $name }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "fieldguard.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
