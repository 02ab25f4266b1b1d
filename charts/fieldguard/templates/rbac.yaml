{{- $guarded := .Files.Get "guarded.yaml" | fromYaml }}
{{- $name := include "fieldguard.name" . }}
{{- $namespaces := include "fieldguard.namespaces" . | fromJsonArray }}
{{- $everywhere := contains "*" (join "," $namespaces) }}
{{- $builtin := eq .Values.tls.source "builtin" }}
{{- define "fieldguard.watchRules" }}
{{- range . }}
  - {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [list, watch]}
{{- end }}
{{- end }}
{{- /* Takes the root, the role's name, and its namespace or "". */}}
{{- define "fieldguard.binding" }}
{{- $root := index . 0 }}
{{- $kind := ternary "ClusterRole" "Role" (empty (index . 2)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ index . 1 }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "fieldguard.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 1 }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "fieldguard.name" $root }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "fieldguard.labels" . | nindent 4 }}
rules:
  {{- include "fieldguard.watchRules" (concat $guarded.clusterScoped (ternary $guarded.namespaced list $everywhere)) }}
  {{- /* Only the cluster knows whether these have namespaces, so they are granted in all. */}}
  {{- include "fieldguard.watchRules" (include "fieldguard.resources" . | fromJsonArray) }}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # To forget a deleted object once its namespace is gone.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get{{ if $builtin }}, patch{{ end }}]
  {{- if (include "fieldguard.selectors" . | fromJson).namespaceSelector }}
  # helm test, to tell what the selector hides.
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  {{- end }}
{{- include "fieldguard.binding" (list . $name "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
rules:
  # The ledger, and the canary's dry run.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [fieldguard], verbs: [get, update]}
  {{- if $builtin }}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "fieldguard.tlsSecret" . | quote }}], verbs: [get{{ if $builtin }}, update{{ end }}]}
  # helm test.
  - {apiGroups: [""], resources: [services], resourceNames: [{{ $name }}], verbs: [get]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
{{- include "fieldguard.binding" (list . $name .Release.Namespace) }}
{{- range ternary list $namespaces $everywhere }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-watch
  namespace: {{ quote . }}
  labels:
    {{- include "fieldguard.labels" $ | nindent 4 }}
rules:
  {{- include "fieldguard.watchRules" $guarded.namespaced }}
{{- include "fieldguard.binding" (list $ (printf "%s-watch" $name) .) }}
{{- end }}
