package main

import "encoding/yaml"

_meta: {name: "pyrometer", namespace: parameter.namespace}
_labels: "app.kubernetes.io/name": "pyrometer"

_annotation: "__meta_kubernetes_pod_annotation_pyroscope_io_"
_job: {
	"job-name": "kubernetes-pods"
	"enabled-profiles": ["cpu", "mem"]
	"kubernetes-sd-configs": [{role: "pod"}]
	"relabel-configs": [
		{"source-labels": ["\(_annotation)scrape", "__meta_kubernetes_pod_phase"], regex: "true;Running", action: "keep"},
		{"source-labels": ["\(_annotation)application_name"], "target-label": "__name__"},
		{"source-labels": ["\(_annotation)scheme"], regex: "(https?)", "target-label": "__scheme__"},
		{"source-labels": ["__address__", "\(_annotation)port"], regex: "(.+?)(?::[0-9]+)?;([0-9]+)", replacement: "$1:$2", "target-label": "__address__"},
		{action: "labelmap", regex: "__meta_kubernetes_pod_label_(.+)"},
		{action: "labelmap", regex: "\(_annotation)profile_(.+)", replacement: "__profile_$1"},
		{"source-labels": ["__meta_kubernetes_namespace"], "target-label": "kubernetes_namespace"},
		{"source-labels": ["__meta_kubernetes_pod_name"], "target-label": "kubernetes_pod_name"},
	]
}

_config: {
	parameter.config
	if parameter.scrapePods && parameter.config["scrape-configs"] == _|_ {
		"scrape-configs": [_job]
	}
}

_pod: {
	serviceAccountName:           _meta.name
	automountServiceAccountToken: parameter.scrapePods
	enableServiceLinks:           false
	imagePullSecrets: [for secret in parameter.imagePullSecrets {name: secret}]
	securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: type: "RuntimeDefault"}
	containers: [{
		name:  "server"
		image: parameter.image
		args: ["server", "--config=/etc/pyrometer/server.yml"]
		ports: [{name: "http", containerPort: 4040}]
		readinessProbe: httpGet: {path: "/ready", port: "http"}
		securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: drop: ["ALL"]}
		volumeMounts: [
			{name: "config", mountPath: "/etc/pyrometer"},
			{name: "data", mountPath: "/var/lib/pyrometer"},
		]
	}]
	volumes: [
		{name: "config", secret: secretName: _meta.name},
		if parameter.storage == "" {name: "data", emptyDir: {}},
	]
}

_objects: [
	{apiVersion: "v1", kind: "ServiceAccount", metadata: _meta},
	{apiVersion: "v1", kind: "Secret", metadata: _meta, stringData: "server.yml": yaml.Marshal(_config)},
	{
		apiVersion: "v1"
		kind:       "Service"
		metadata:   _meta
		spec: {type: parameter.serviceType, selector: _labels, ports: [{name: "http", port: 4040}]}
	},
	{
		apiVersion: "apps/v1"
		kind:       "StatefulSet"
		metadata:   _meta
		spec: {
			serviceName: _meta.name
			selector: matchLabels: _labels
			template: {metadata: labels: _labels, spec: _pod}
			if parameter.storage != "" {
				volumeClaimTemplates: [{
					metadata: name: "data"
					spec: {
						accessModes: ["ReadWriteOnce"]
						resources: requests: storage: parameter.storage
						if parameter.storageClass != _|_ {
							storageClassName: parameter.storageClass
						}
					}
				}]
			}
		}
	},
	if parameter.scrapePods {
		apiVersion: "rbac.authorization.k8s.io/v1"
		kind:       "ClusterRole"
		metadata: name: "pyrometer"
		rules: [{apiGroups: [""], resources: ["pods"], verbs: ["list", "watch"]}]
	},
	if parameter.scrapePods {
		apiVersion: "rbac.authorization.k8s.io/v1"
		kind:       "ClusterRoleBinding"
		metadata: name: "pyrometer"
		roleRef: {apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "pyrometer"}
		subjects: [{kind: "ServiceAccount", _meta}]
	},
]

output: {
	apiVersion: "core.oam.dev/v1beta1"
	kind:       "Application"
	spec: components: [{name: "pyrometer", type: "k8s-objects", properties: objects: _objects}]
}
