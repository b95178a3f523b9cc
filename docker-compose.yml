# Put POSTGRES_PASSWORD and DERLEM_TOKEN in .env, then: docker compose up --detach --scale worker=2
name: derlem

x-environment: &environment
  DERLEM_DATABASE_URL: postgresql://derlem@postgres/derlem
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, such as to the output of openssl rand -hex 24}
  DERLEM_WEBHOOK_URL: ${DERLEM_WEBHOOK_URL:-}
  TZ: ${TZ:-UTC}

x-derlem: &derlem
  build: .
  init: true
  environment: *environment
  volumes: [home:/data]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:18
    user: postgres
    command: [postgres, -c, shared_buffers=256MB, -c, max_wal_size=2GB]
    environment:
      POSTGRES_USER: derlem
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, such as to the output of openssl rand -hex 24}
    # The image keeps its data in 18/docker under this, and refuses to start on a volume of another major version.
    volumes: [database:/var/lib/postgresql]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the image's first start runs a server that listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=derlem]
      interval: 5s
      retries: 20

  migrate:
    <<: *derlem
    command: [db, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *derlem
    command: [serve, --host=0.0.0.0, --port=8000, --no-worker]
    environment:
      <<: *environment
      DERLEM_TOKEN: ${DERLEM_TOKEN:?set it in .env, such as to the output of openssl rand -hex 24}
      DERLEM_ALLOWED_HOSTS: ${DERLEM_ALLOWED_HOSTS:-}
    ports: ["${DERLEM_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s

  worker:
    <<: *derlem
    command: [worker, --queue=default]
    shm_size: 1gb # for Chromium

  trainer:
    <<: *derlem
    command: [worker, --queue=training]

  # docker compose --profile gpu up --detach --scale trainer=0
  gpu-trainer:
    <<: *derlem
    profiles: [gpu]
    build: { context: ., args: { TORCH_BACKEND: "" } }
    command: [worker, --queue=training]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

volumes:
  database:
  home:
