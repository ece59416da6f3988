# Three nodes, on ports 4040 to 4042, over PostgreSQL and SeaweedFS. The secrets are for a trial.
name: pyrometer-cluster

x-keys: &keys
  AWS_ACCESS_KEY_ID: pyrometer
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-trial-secret}

x-node: &node
  build: ../..
  environment:
    <<: *keys
    PYROMETER_POSTGRES_URL: postgres://pyrometer@postgres/pyrometer
    PGPASSWORD: ${POSTGRES_PASSWORD:-trial-password}
    PYROMETER_S3_ENDPOINT: http://s3:8333
    PYROMETER_S3_BUCKET: profiles
  restart: on-failure
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

services:
  node1: {<<: *node, ports: ["127.0.0.1:4040:4040"]}
  node2: {<<: *node, ports: ["127.0.0.1:4041:4040"]}
  node3: {<<: *node, ports: ["127.0.0.1:4042:4040"]}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: pyrometer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-trial-password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
    volumes: ["catalog:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command: [server, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -s3, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment: *keys
    volumes: ["objects:/data"]

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c]
    command:
      - |
        ask() { echo "$$1" | weed shell -master=s3:9333 -filer=s3:8888; }
        until ask s3.bucket.list | grep -qw profiles; do ask "s3.bucket.create -name profiles"; sleep 1; done
    depends_on: [s3]

volumes:
  catalog:
  objects:
