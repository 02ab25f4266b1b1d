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
  {{- $settings := . }}
  {{- $file := $.Files.Get "monitoring/alerts.yaml" | fromYaml }}
  {{- $group := first $file.groups }}
  {{- $names := list }}
  {{- $rules := list }}
  {{- range $group.rules }}
  {{- $names = append $names .alert }}
  {{- $own := get ($settings.alerts | default dict) .alert | default dict }}
  {{- $_ := mergeOverwrite .labels ($settings.alertLabels | default dict) ($own.labels | default dict) (pick $own "severity") }}
  {{- if or $own.runbookUrl $settings.runbookUrl }}
  {{- $_ := set .annotations "runbook_url" ($own.runbookUrl | default (printf "%s#%s" $settings.runbookUrl (lower .alert))) }}
  {{- end }}
  {{- if ne (toString $own.enabled) "false" }}
  {{- $rules = append $rules . }}
  {{- end }}
  {{- end }}
  {{- range keys ($settings.alerts | default dict) }}
  {{- if not (has . $names) }}
  {{- fail (printf "monitoring.prometheusRule.alerts has %s, which is not one of: %s" . (join ", " $names)) }}
  {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $rules }}
  {{- toYaml $file | nindent 2 }}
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
