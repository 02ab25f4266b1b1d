{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fieldguard.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "fieldguard.selector" $ | nindent 6 }}
  endpoints:
    - port: ops
      interval: {{ .interval }}
      {{- with .relabelings }}
      relabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fieldguard.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  {{- $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fieldguard.metadata" (list $ "-dashboard" .labels) | nindent 2 }}
data:
  fieldguard.json: |
    {{- $.Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
