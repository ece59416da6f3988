{{/* A server's pod. It takes a list of the root, the node's roles and the component. */}}
{{- define "pyrometer.serverPod" -}}
{{- $root := first . -}}
{{- $server := $root.Values.server -}}
{{- $cluster := $root.Values.cluster -}}
{{- $own := list $root $server (last .) -}}
{{- $scheme := hasKey $server.config "tls-key-file" | ternary "HTTPS" "HTTP" -}}
metadata:
  {{- include "pyrometer.podMetadata" $own | nindent 2 }}
spec:
  {{- include "pyrometer.placement" $own | nindent 2 }}
  serviceAccountName: {{ include "pyrometer.name" $root }}
  automountServiceAccountToken: {{ $server.discovery }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - {{ include "pyrometer.container" $own | nindent 6 | trim }}
      args:
        - server
        - --config=/etc/pyrometer/server.yml
        - --api-bind-addr=:4040
        - --storage-path=/var/lib/pyrometer
        {{- if $cluster.enabled }}
        - --role={{ index . 1 }}
        - --cache-mib={{ int $cluster.cacheMib }}
        - {{ required "cluster.bucket must name the bucket" $cluster.bucket | print "--s3-bucket=" | quote }}
        {{- with $cluster.endpoint }}
        - {{ print "--s3-endpoint=" . | quote }}
        {{- end }}
        {{- with $cluster.region }}
        - {{ print "--s3-region=" . | quote }}
        {{- end }}
        {{- end }}
      ports:
        - {name: http, containerPort: 4040}
      readinessProbe:
        httpGet: {path: /ready, port: http, scheme: {{ $scheme }}}
        periodSeconds: 5
      livenessProbe:
        httpGet: {path: /ready, port: http, scheme: {{ $scheme }}}
        timeoutSeconds: 5
        failureThreshold: 12
      {{- if $cluster.enabled }}
      lifecycle:
        preStop: {sleep: {seconds: 5}} # until the Service sends it nothing more
      {{- end }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: config, mountPath: /etc/pyrometer, readOnly: true}
        - {name: data, mountPath: /var/lib/pyrometer}
        {{- if $server.filesSecret }}
        - {name: files, mountPath: /run/secrets/pyrometer, readOnly: true}
        {{- end }}
  volumes:
    - name: config
      secret: {secretName: {{ include "pyrometer.name" $root }}-config}
    {{- with $server.filesSecret }}
    - name: files
      secret: {secretName: {{ quote . }}}
    {{- end }}
    {{- if or $cluster.enabled (not $server.persistence.enabled) }}
    - name: data
      emptyDir: {}
    {{- end }}
{{- end -}}
