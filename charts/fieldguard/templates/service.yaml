apiVersion: v1
kind: Service
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
spec:
  selector:
    {{- include "fieldguard.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.ports.webhook }}, targetPort: webhook, protocol: TCP}
    - {name: ops, port: {{ .Values.ports.ops }}, targetPort: ops, protocol: TCP}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
spec:
  # Never blocks a drain, whatever the number of replicas or their health.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fieldguard.selector" . | nindent 6 }}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "fieldguard.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fieldguard.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $port, $from := dict "webhook" .webhookFrom "ops" .opsFrom }}
    - ports: [{port: {{ get $.Values.ports $port }}, protocol: TCP}]
      {{- with $from }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  egress:
    # The API server, by address. The guard needs no DNS.
    - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]
{{- end }}
{{- end }}
