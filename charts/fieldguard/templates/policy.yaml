apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fieldguard.metadata" (list . "-policy") | nindent 2 }}
data:
  {{- /* The cap is in this file and not in the pod template, since a new pod cannot start while aws-node is broken. */}}
  policy.yaml: |
    {{- toYaml (ternary .Values.policy (pick .Values "maxMode" "policy") (empty .Values.maxMode)) | nindent 4 }}
