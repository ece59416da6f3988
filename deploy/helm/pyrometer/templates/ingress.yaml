{{- if and .Values.server.enabled .Values.server.ingress.enabled }}
{{- $ingress := .Values.server.ingress }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "pyrometer.name" . }}
  labels: {{- include "pyrometer.labels" (list . "server") | nindent 4 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ required "server.ingress.host must name the host" $ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "pyrometer.name" . }}, port: {name: http}}
{{- end }}
