{{- $name := include "fieldguard.name" . }}
{{- if eq .Values.tls.source "builtin" }}
# Empty, so that renders never differ. The guard fills it in, and an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "fieldguard.metadata" (list . "-ca") | nindent 2 }}
type: Opaque
{{- else if eq .Values.tls.source "certManager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ include "fieldguard.tlsSecret" . }}
  {{- with .Values.commonLabels }}
  secretTemplate: {labels: {{ toJson . }}}
  {{- end }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.tls.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "fieldguard.metadata" (list . "-root") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "fieldguard.metadata" (list . "-root") | nindent 2 }}
spec:
  isCA: true
  commonName: fieldguard CA
  secretName: {{ $name }}-root
  {{- with .Values.commonLabels }}
  secretTemplate: {labels: {{ toJson . }}}
  {{- end }}
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-root
{{- end }}
{{- end }}
