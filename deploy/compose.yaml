# export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
# docker compose -f deploy/compose.yaml up --build --detach --scale worker=4
x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}
  init: true
  restart: on-failure
  shm_size: 2gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # The coordinator must run on a node of its cluster, so it shares the head's container.
  head:
    <<: *node
    command:
      - sh
      - -c
      - >-
        fishladder node --ip $$(hostname -i) --workers 1 &
        exec fishladder run /data/run --ray-address $$(hostname -i):6379 --host 0.0.0.0
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["data:/data"]

  # One core each, so that --scale counts cores.
  worker:
    <<: *node
    command: [sh, -c, "exec fishladder node --ip $$(hostname -i) --join head:6379 --workers 1"]
    depends_on: [head]

volumes:
  data:
