{{- if eq .Release.Namespace "kube-system" }}
{{- fail "fieldguard needs a namespace of its own: it may write ConfigMaps and create Secrets there, which in kube-system includes aws-auth. Use --namespace fieldguard --create-namespace" }}
{{- end }}
{{- $name := include "fieldguard.name" . }}
{{- $address := ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress (contains ":" .Values.listenAddress) }}
{{- $builtin := eq .Values.tls.source "builtin" }}
{{- /* With --reuse-values, an upgrade has only the values that the installed chart had. */}}
{{- $aws := .Values.aws | default dict }}
{{- $awsVariables := list }}
{{- if $aws.enabled }}
{{- /* A pod that lacks its own role must say so, and not borrow the node's. */}}
{{- $awsVariables = append $awsVariables (dict "name" "AWS_EC2_METADATA_DISABLED" "value" "true") }}
{{- with $aws.region }}
{{- $awsVariables = append $awsVariables (dict "name" "AWS_REGION" "value" .) }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fieldguard.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "fieldguard.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network an extra pod would need an extra node. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  template:
    metadata:
      labels:
        {{- include "fieldguard.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- /* Running pods reload the policy anyway. The rollout makes a bad one fail the upgrade, not the next restart. */}}
        {{- $checksums := dict "checksum/policy" (toYaml .Values.policy | sha256sum) }}
        {{- /* IRSA gives a pod its role only when the pod is created. */}}
        {{- with (.Values.serviceAccount).annotations }}
        {{- $_ := set $checksums "checksum/service-account" (toYaml . | sha256sum) }}
        {{- end }}
        {{- merge $checksums .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "fieldguard.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "fieldguard.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: fieldguard
          {{- include "fieldguard.image" . | nindent 10 }}
          args:
            - serve
            - --listen={{ $address }}:{{ .Values.ports.webhook }}
            - --ops-listen={{ $address }}:{{ .Values.ports.ops }}
            - --policy=/etc/fieldguard/policy/policy.yaml
            - --namespace={{ .Release.Namespace }}
            - --registration={{ $name }}
            - --canary-interval={{ .Values.webhook.canaryInterval }}
            - --shutdown-delay=5s
            {{- if $builtin }}
            - --ca-secret={{ include "fieldguard.tlsSecret" . }}
            - --service={{ $name }}
            - --cert-lifetime={{ .Values.tls.builtin.certLifetime }}
            - --ca-lifetime={{ .Values.tls.builtin.caLifetime }}
            {{- else }}
            - --tls-cert=/etc/fieldguard/tls/tls.crt
            - --tls-key=/etc/fieldguard/tls/tls.key
            {{- end }}
            {{- if $aws.enabled }}
            - --aws
            - {{ printf "--cluster=%s" (required "aws.clusterName is needed when aws.enabled is true" $aws.clusterName) | quote }}
            {{- end }}
          {{- with include "fieldguard.env" (list . $awsVariables) | fromJsonArray }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}, protocol: TCP}
            - {name: ops, containerPort: {{ .Values.ports.ops }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 5
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 10
            timeoutSeconds: 2
          volumeMounts:
            - {name: policy, mountPath: /etc/fieldguard/policy, readOnly: true}
            {{- if not $builtin }}
            - {name: tls, mountPath: /etc/fieldguard/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ $name }}-policy
        {{- if not $builtin }}
        - name: tls
          secret:
            secretName: {{ include "fieldguard.tlsSecret" . | quote }}
        {{- end }}
