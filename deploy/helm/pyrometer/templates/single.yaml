{{- if and .Values.server.enabled (not .Values.cluster.enabled) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "pyrometer.name" . }}
  labels: {{- include "pyrometer.labels" (list . "server") | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "pyrometer.name" . }}
  selector:
    matchLabels: {{- include "pyrometer.selector" (list . "server") | nindent 6 }}
  template: {{- include "pyrometer.serverPod" (list . "all" "server") | nindent 4 }}
  {{- with .Values.server.persistence }}
  {{- if .enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ .size }}}
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
