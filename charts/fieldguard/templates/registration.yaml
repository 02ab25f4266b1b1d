{{- $guarded := .Files.Get "guarded.yaml" | fromYaml }}
{{- $name := include "fieldguard.name" . }}
{{- $resources := include "fieldguard.resources" . | fromJsonArray }}
{{- define "fieldguard.isOwnersEntry" }}
has(entry.manager) && (entry.manager in ["eks", "before-first-apply"]
{{- range include "fieldguard.owners" . | fromJsonArray }}
  || (entry.manager.matches({{ include "fieldguard.pattern" .managers }})
    {{- with .namespaces }}
    && request.?namespace.orValue("").matches({{ include "fieldguard.pattern" . }})
    {{- end }}
    {{- with .users }}
    && !request.userInfo.username.matches({{ include "fieldguard.pattern" . }})
    {{- end }})
{{- end }})
{{- end }}
{{- /* How the API server calls the guard. */}}
{{- define "fieldguard.call" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
sideEffects: NoneOnDryRun
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  {{- /* Otherwise caBundle is left out, not empty, so that an upgrade keeps the injected one. */}}
  {{- if eq .Values.tls.source "secret" }}
  caBundle: {{ required "tls.secret.caBundle is needed when tls.source is secret" .Values.tls.secret.caBundle | b64enc }}
  {{- end }}
  service:
    name: {{ include "fieldguard.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    path: /validate
    port: {{ .Values.ports.webhook }}
{{- end }}
{{- $selectors := include "fieldguard.selectors" . | fromJson }}
{{- $isOwners := include "fieldguard.isOwnersEntry" . | trim | nindent 16 }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "fieldguard.labels" . | nindent 4 }}
  annotations:
    fieldguard.dev/tls-secret: {{ include "fieldguard.tlsSecret" . | quote }}
    {{- if eq .Values.tls.source "certManager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
    {{- end }}
webhooks:
  - name: validate.fieldguard.dev
    {{- include "fieldguard.call" . | nindent 4 }}
    {{- with $selectors }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    rules:
      {{- range concat $guarded.namespaced $guarded.clusterScoped $resources .Values.webhook.extraRules }}
      - apiGroups: {{ toJson .apiGroups }}
        apiVersions: {{ .apiVersions | default (list "*") | toJson }}
        resources: {{ toJson .resources }}
        operations: [CREATE, UPDATE, DELETE]
        scope: "*"
      {{- end }}
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments/scale, statefulsets/scale]
        operations: [UPDATE]
        scope: "*"
      {{- range $resources }}
      - apiGroups: {{ toJson .apiGroups }}
        apiVersions: ["*"]
        resources: [{{ printf "%s/scale" (first .resources) | quote }}]
        operations: [UPDATE]
        scope: "*"
      {{- end }}
    {{- /* The API server evaluates every condition for every write of these kinds, and charges for each step. So there is one,
           which asks first what an unrelated write fails soonest. `make bench ONLY=registration` measures it. */}}
    matchConditions:
      - name: guarded-object-and-not-eks-or-a-built-in-controller
        expression: |-
          // A scale is judged from its parent, which the guard has only where it watches.
          (has(request.subResource) && request.subResource == "scale"
          ? !has(request.namespace) || request.namespace == ""
            || request.namespace.matches({{ include "fieldguard.pattern" (include "fieldguard.namespaces" . | fromJsonArray) }})
          : (oldObject != null && (
              // Stripped.
              !has(oldObject.metadata.managedFields)
              // Held by EKS or another owner, or stripped and then applied.
              || oldObject.metadata.managedFields.exists(entry,{{ $isOwners }})
              // Wholly taken over.
              || (oldObject.metadata.name in {{ toJson $guarded.addonObjects }}
                && request.?namespace.orValue("") in ["", "kube-system"])))
            // Written under an owner's name.
            || (object != null && has(object.metadata.managedFields)
              && object.metadata.managedFields.exists(entry,{{ $isOwners }}))
            // aws-auth, its look-alikes, and the canary.
            || (request.kind.kind == "ConfigMap" && (
              (object != null ? object : oldObject).metadata.?name.orValue("").matches("aws.?auth|^fieldguard-canary$")
              {{- range list "object" "oldObject" }}
              || ({{ . }} != null && has({{ . }}.data)
                && (has({{ . }}.data.mapRoles) || has({{ . }}.data.mapUsers) || has({{ . }}.data.mapAccounts)))
              {{- end }})))
          && !{{ include "fieldguard.isEks" $guarded }}
          && !(request.userInfo.username in {{ toJson $guarded.exemptUsers }})
  {{- if $selectors }}
  {{- /* A selector may hide the canary, which would then report an outage that is none. */}}
  - name: canary.fieldguard.dev
    {{- include "fieldguard.call" . | nindent 4 }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: canary
        expression: object.metadata.?name.orValue("") == "fieldguard-canary"
  {{- end }}
