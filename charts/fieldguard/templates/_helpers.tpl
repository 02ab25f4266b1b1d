{{- define "fieldguard.name" -}}
{{- if .Values.fullnameOverride }}{{ .Values.fullnameOverride }}
{{- else if contains "fieldguard" .Release.Name }}{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- else }}{{ printf "%s-fieldguard" (.Release.Name | trunc 39 | trimSuffix "-") }}{{ end }}
{{- end }}

{{- define "fieldguard.selector" -}}
app.kubernetes.io/name: fieldguard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: webhook
{{- end }}

{{/* The commands and the Service find things by these, so no value may replace them. */}}
{{- define "fieldguard.ownLabels" -}}
{{ include "fieldguard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- /* The guard never judges its own release, which it otherwise tells by the word in each name. */}}
{{- $name := include "fieldguard.name" . }}
{{- if not (contains "fieldguard" $name) }}
fieldguard.dev/fullname: {{ quote $name }}
{{- end }}
{{- end }}

{{/* Takes the root, then labels for one object, which come before commonLabels. */}}
{{- define "fieldguard.labelsWith" -}}
{{- $root := first . }}
{{- $own := include "fieldguard.ownLabels" $root | fromYaml }}
{{- merge $own (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "fieldguard.labels" -}}
{{ include "fieldguard.labelsWith" (list . dict) }}
{{- end }}

{{/* Takes the root, a suffix for the name, and optionally more labels. */}}
{{- define "fieldguard.metadata" -}}
{{- $root := first . }}
{{- $moreLabels := dict }}
{{- if eq (len .) 3 }}{{ $moreLabels = last . }}{{ end -}}
name: {{ include "fieldguard.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "fieldguard.labelsWith" (list $root $moreLabels) | nindent 2 }}
{{- end }}

{{- define "fieldguard.image" -}}
{{- $image := .Values.image }}
{{- $tag := $image.tag }}
{{- /* A digest alone decides, so the default tag would only mislead beside one. */}}
{{- if not (or $tag $image.digest) }}{{ $tag = .Chart.AppVersion }}{{ end }}
{{- $reference := $image.repository }}
{{- if $tag }}{{ $reference = printf "%s:%v" $reference $tag }}{{ end }}
{{- if $image.digest }}{{ $reference = printf "%s@%s" $reference $image.digest }}{{ end -}}
image: {{ quote $reference }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* A container's variables as a JSON list. Takes the root, then the chart's own variables.
     One of extraEnv replaces the chart's of that name, since a server-side apply refuses a name that comes twice. */}}
{{- define "fieldguard.env" -}}
{{- $extra := (first .).Values.extraEnv | default list }}
{{- $replaced := list }}
{{- range $extra }}{{ $replaced = append $replaced .name }}{{ end }}
{{- $kept := list }}
{{- range last . }}{{ if not (has .name $replaced) }}{{ $kept = append $kept . }}{{ end }}{{ end }}
{{- concat $kept $extra | default list | toJson }}
{{- end }}

{{- define "fieldguard.pod" -}}
serviceAccountName: {{ include "fieldguard.name" . }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "fieldguard.tlsSecret" -}}
{{- if eq .Values.tls.source "secret" }}{{ required "tls.secret.name is needed when tls.source is secret" .Values.tls.secret.name }}
{{- else }}{{ include "fieldguard.name" . }}-{{ ternary "ca" "tls" (eq .Values.tls.source "builtin") }}{{ end }}
{{- end }}

{{/* Those of the webhook configuration's two selectors that leave anything out, as a JSON map. */}}
{{- define "fieldguard.selectors" -}}
{{- $selectors := dict }}
{{- range $key, $selector := pick .Values.webhook "namespaceSelector" "objectSelector" }}
{{- if or ($selector).matchLabels ($selector).matchExpressions }}{{ $_ := set $selectors $key $selector }}{{ end }}
{{- end }}
{{- toJson $selectors }}
{{- end }}

{{/* The namespaces that the guard watches, as a JSON list. */}}
{{- define "fieldguard.namespaces" -}}
{{- $all := dig "namespaces" (list "kube-system") .Values.policy }}
{{- range .Values.policy.owners }}{{ $all = concat $all (.namespaces | default list) }}{{ end }}
{{- $all | uniq | sortAlpha | toJson }}
{{- end }}

{{/* The policy's `resources` as a JSON list of rules, each with apiGroups and resources. */}}
{{- define "fieldguard.resources" -}}
{{- $neverGuarded := (.Files.Get "guarded.yaml" | fromYaml).neverGuarded }}
{{- $rules := list }}
{{- range .Values.policy.resources }}
{{- $labels := splitList "." (lower .) }}
{{- /* A version before the group is dropped, as the guard drops it. */}}
{{- $group := regexReplaceAll "^v[0-9]+((alpha|beta)[0-9]*)?\\." (rest $labels | join ".") "" }}
{{- $name := list (first $labels) $group | compact | join "." }}
{{- if or (has $name $neverGuarded) (eq $name "leases") }}
{{- fail (printf "policy.resources: %s are never guarded, since the cluster cannot run without writing them" .) }}
{{- end }}
{{- $rules = append $rules (dict "apiGroups" (list $group) "resources" (list (first $labels))) }}
{{- end }}
{{- toJson $rules }}
{{- end }}

{{/* The policy's owners with their presets filled in, as a JSON list. */}}
{{- define "fieldguard.owners" -}}
{{- $presets := .Files.Get "presets.yaml" | fromYaml }}
{{- $owners := list }}
{{- range .Values.policy.owners }}
{{- $preset := get $presets (.preset | default "") | default dict }}
{{- $owners = append $owners (merge (deepCopy .) $preset) }}
{{- end }}
{{- toJson $owners }}
{{- end }}

{{/* A list of the policy's wildcard patterns, as one regular expression in a CEL string. */}}
{{- define "fieldguard.pattern" -}}
{{- $parts := list }}
{{- range . }}{{ $parts = append $parts (regexQuoteMeta . | replace "\\*" ".*") }}{{ end }}
{{- printf "^(%s)$" (join "|" $parts) | toJson }}
{{- end }}

{{/* A CEL expression that is true if the writer is EKS itself. Takes guarded.yaml. */}}
{{- define "fieldguard.isEks" -}}
(request.userInfo.username.startsWith({{ toJson .exemptPrefix }}) || request.userInfo.username.matches({{ printf "^arn:[^:]*:sts::[^:]*:assumed-role/%s/" .exemptRole | toJson }}))
{{- end }}
