{{/* It leaves room for a suffix, and for the hash in a StatefulSet's labels. */}}
{{- define "pyrometer.name" -}}
{{- $name := contains "pyrometer" .Release.Name | ternary .Release.Name (print .Release.Name "-pyrometer") -}}
{{- $name | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* These two take a list of the root and a component. */}}
{{- define "pyrometer.selector" -}}
app.kubernetes.io/name: pyrometer
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "pyrometer.labels" -}}
{{ include "pyrometer.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* These take a list of the root, a component's values and its name. */}}
{{- define "pyrometer.podMetadata" -}}
{{- $values := index . 1 -}}
labels:
  {{- include "pyrometer.labels" . | nindent 2 }}
annotations:
  checksum/config: {{ toYaml $values.config | sha256sum }}
  {{- with $values.podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{- define "pyrometer.placement" -}}
{{- $values := index . 1 -}}
enableServiceLinks: false # whose variables would begin as our flags' do
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
affinity: {{ toJson $values.affinity }}
{{- end -}}

{{- define "pyrometer.container" -}}
{{- $root := first . -}}
{{- $values := index . 1 -}}
name: {{ last . }}
image: {{ printf "%s:%s" $root.Values.image.repository ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
resources: {{ toJson $values.resources }}
{{- with $values.existingSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
{{- end -}}

{{/* A service account that may list and watch some resources everywhere: the root, its name, rules. */}}
{{- define "pyrometer.watcher" -}}
{{- $root := first . -}}
{{- $name := printf "%s-%s" $root.Release.Namespace (index . 1) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  {{- range $group, $resources := last . }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ toJson $resources }}
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ index . 1 }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end -}}
