apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fieldguard.metadata" (list . "-policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml .Values.policy | nindent 4 }}
