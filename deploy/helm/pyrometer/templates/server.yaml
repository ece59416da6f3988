{{- if .Values.server.enabled }}
{{- $name := include "pyrometer.name" . }}
{{- $labels := include "pyrometer.labels" (list . "server") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{ toJson .Values.server.serviceAccountAnnotations }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-config
  labels: {{- $labels | nindent 4 }}
stringData:
  server.yml: {{ toYaml .Values.server.config | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ .Values.server.service.type }}
  selector: {{- include "pyrometer.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.server.service.port }}, targetPort: http}
{{- if .Values.server.discovery }}
---
{{ include "pyrometer.watcher" (list . $name (dict "" (list "pods" "services" "endpoints") "discovery.k8s.io" (list "endpointslices"))) }}
{{- end }}
{{- end }}
