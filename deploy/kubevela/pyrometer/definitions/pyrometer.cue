pyrometer: {
	type:        "trait"
	description: "Tells the profiler in a workload's first container where to upload."
	attributes: {
		appliesToWorkloads: ["deployments.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch"]
		podDisruptive: true
	}
}

template: {
	parameter: {
		// +usage=The server's address, such as http://pyrometer.vela-system:4040
		server: string
		// +usage=The service's name in profiles. The default is the component's
		appName: *context.name | string
		// +usage=For the program to read, as PYROSCOPE_LOGGER
		logger?: string
	}

	patch: spec: template: spec: {
		// +patchKey=name
		containers: [{
			name: context.output.spec.template.spec.containers[0].name
			// +patchKey=name
			env: [
				{name: "PYROSCOPE_SERVER_ADDRESS", value: parameter.server},
				// The stock SDKs read the first name, and programs written for the trait the second.
				{name: "PYROSCOPE_APPLICATION_NAME", value: parameter.appName},
				{name: "PYROSCOPE_APP_NAME", value: parameter.appName},
				if parameter.logger != _|_ {name: "PYROSCOPE_LOGGER", value: parameter.logger},
			]
		}]
	}
}
