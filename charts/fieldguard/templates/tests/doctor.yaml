apiVersion: v1
kind: Pod
metadata:
  name: {{ include "fieldguard.name" . }}-doctor
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- /* Another component, so that the Service never selects this pod. */}}
    {{- set (include "fieldguard.labels" . | fromYaml) "app.kubernetes.io/component" "test" | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "fieldguard.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: doctor
      {{- include "fieldguard.image" . | nindent 6 }}
      args: [doctor, --registration={{ include "fieldguard.name" . }}]
      {{- with .Values.extraEnv }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
