{{- if and .Values.server.enabled .Values.cluster.enabled }}
{{- $_ := required "a cluster needs server.existingSecret, with PYROMETER_POSTGRES_URL in it" .Values.server.existingSecret }}
{{- $name := include "pyrometer.name" . }}
{{- $compactors := int .Values.cluster.compactors }}
{{- $groups := list (list $name .Values.cluster.replicas (gt $compactors 0 | ternary "write,read" "all") "server") }}
{{- if $compactors }}
{{- $groups = append $groups (list (print $name "-compactor") $compactors "compact" "compactor") }}
{{- end }}
{{- range $groups }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ first . }}
  labels: {{- include "pyrometer.labels" (list $ (last .)) | nindent 4 }}
spec:
  replicas: {{ index . 1 }}
  selector:
    matchLabels: {{- include "pyrometer.selector" (list $ (last .)) | nindent 6 }}
  template: {{- include "pyrometer.serverPod" (list $ (index . 2) (last .)) | nindent 4 }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "pyrometer.labels" (list . "server") | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "pyrometer.selector" (list . "server") | nindent 6 }}
{{- end }}
