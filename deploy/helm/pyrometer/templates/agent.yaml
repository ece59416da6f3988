{{- if .Values.agent.enabled }}
{{- $name := print (include "pyrometer.name" .) "-agent" }}
{{- $own := list . .Values.agent "agent" }}
{{- $ours := .Values.server.enabled | ternary (printf "http://%s:%v" (include "pyrometer.name" .) .Values.server.service.port) "" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "pyrometer.labels" $own | nindent 4 }}
---
{{ include "pyrometer.watcher" (list . $name (dict "" (list "pods"))) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-config
  labels: {{- include "pyrometer.labels" $own | nindent 4 }}
stringData:
  ebpf.yml: {{ toYaml .Values.agent.config | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  labels: {{- include "pyrometer.labels" $own | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "pyrometer.selector" $own | nindent 6 }}
  template:
    metadata: {{- include "pyrometer.podMetadata" $own | nindent 6 }}
    spec:
      {{- include "pyrometer.placement" $own | nindent 6 }}
      serviceAccountName: {{ $name }}
      hostPID: true
      containers:
        - {{ include "pyrometer.container" $own | nindent 10 | trim }}
          args:
            - ebpf
            - --config=/etc/pyrometer/ebpf.yml
            - --kubernetes-node=$(NODE)
            - {{ .Values.agent.serverAddress | default $ours | required "without a server, agent.serverAddress must name one" | print "--server-address=" | quote }}
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            runAsUser: 0 # Kubernetes gives capabilities to no other
            allowPrivilegeEscalation: {{ has "SYS_ADMIN" .Values.agent.extraCapabilities }}
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ concat (list "BPF" "PERFMON" "SYS_PTRACE" "DAC_READ_SEARCH" "SYSLOG") .Values.agent.extraCapabilities | toJson }}
            seccompProfile: {type: RuntimeDefault}
            # The runtimes' own profiles let a container look at no process outside it.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: config, mountPath: /etc/pyrometer, readOnly: true}
      volumes:
        - name: config
          secret: {secretName: {{ $name }}-config}
{{- end }}
