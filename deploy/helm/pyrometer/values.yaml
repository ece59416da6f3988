# Build the image from the repository's Dockerfile, and push it where the cluster can pull it.
image:
  repository: pyrometer
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

server:
  enabled: true
  # The server's file: flags by name, credentials and scrape-configs. ${NAME} is a variable.
  config: {}
  # A Secret whose keys become variables.
  existingSecret: ""
  # A Secret whose keys become files in /run/secrets/pyrometer, such as certificates.
  filesSecret: ""
  # Lets scrape-configs discover pods, services and endpoints.
  discovery: false
  serviceAccountAnnotations: {}
  podAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  service:
    type: ClusterIP
    port: 4040
  # Of a single server. Without it, profiles are lost with the pod.
  persistence:
    enabled: true
    size: 20Gi
    storageClass: ""
  ingress:
    enabled: false
    className: ""
    host: ""
    tlsSecret: ""
    annotations: {}

# Nodes on S3 and PostgreSQL, in place of a single server. server.existingSecret must then hold
# PYROMETER_POSTGRES_URL, and AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY unless the service account
# has a role.
cluster:
  enabled: false
  replicas: 3
  # Nodes that only compact. With any, the others do not.
  compactors: 0
  bucket: ""
  endpoint: ""
  region: ""
  cacheMib: 2048

agent:
  enabled: false
  # Empty for this release's server.
  serverAddress: ""
  # The file of "pyrometer ebpf": flags by name, and relabel-configs.
  config:
    only-services: true
  # A Secret whose keys become variables, such as PYROMETER_AUTH_TOKEN.
  existingSecret: ""
  # Add SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu.
  extraCapabilities: []
  podAnnotations: {}
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 512Mi}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  affinity: {}
