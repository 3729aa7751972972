# A Spark master and two workers, which share the folder WORK as /work:
#
#   WORK=$PWD docker compose --file docker/compose.yaml run --rm driver \
#       spark-submit /opt/synthgen/jobs/pipeline.py prices --out run --scenarios 1000 --bars 252 --seed 1
#
# The master makes a secret in the volume `cluster`; every connection is authenticated with it and encrypted.
# No port is published.
name: synthgen

x-node: &node
  image: synthgen
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    SPARK_CONF_DIR: /cluster
    # For s3://, these pass through where they are set.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - cluster:/cluster
    - ${WORK:?Set WORK to the absolute path of the folder that holds your input}:/work

services:
  master:
    <<: *node
    command: [python, -m, synthgen.engines.spark_cluster, master, /cluster, --host, master]
    healthcheck:
      test: [CMD, python, -m, synthgen.engines.spark_cluster, wait, /cluster]
      interval: 10s
      timeout: 60s

  worker:
    <<: *node
    command: [python, -m, synthgen.engines.spark_cluster, worker, /cluster, --cores, "${WORKER_CORES:-2}"]
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      master: {condition: service_healthy}

  driver:
    <<: *node
    profiles: [driver]
    depends_on: [worker]

volumes:
  cluster:
