parameter: {
	// +usage=The image that the repository's Dockerfile builds
	image: *"pyrometer:0.1.0" | string
	// +usage=Names of the secrets for pulling it
	imagePullSecrets: *[] | [...string]
	// +usage=The namespace to install into
	namespace: *"vela-system" | string
	// +usage=The type of the service, whose port is 4040
	serviceType: *"ClusterIP" | "NodePort" | "LoadBalancer"
	// +usage=The size of the volume. With "" there is none, and profiles are lost with the pod
	storage: *"10Gi" | string
	// +usage=The volume's storage class
	storageClass?: string
	// +usage=Scrape the pods that have the annotation pyroscope.io/scrape
	scrapePods: *true | bool
	// +usage=More of the server's file, such as retention
	config: {...}
}
