# docs/how-to/deploying.md says what to put in .env.
name: hookboard

x-hookboard: &hookboard
  build: .
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  # All of it, so that any model provider's variables, and a proxy's, arrive.
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://hookboard:${POSTGRES_PASSWORD:?set it in .env}@postgres/hookboard
    REDIS_URL: redis://redis:6379/0
    HOOKBOARD_SECRET_KEY: ${HOOKBOARD_SECRET_KEY:?set it in .env}
    HOOKBOARD_ENCRYPTION_KEY: ${HOOKBOARD_ENCRYPTION_KEY:?set it in .env}
    HOOKBOARD_URL: ${HOOKBOARD_URL:-http://localhost:8000}
    HOOKBOARD_LOG_FORMAT: ${HOOKBOARD_LOG_FORMAT:-json}
    HOOKBOARD_LOG_LEVEL: ${HOOKBOARD_LOG_LEVEL:-info}
    HOOKBOARD_KEEP_WORKSPACES_DAYS: ${HOOKBOARD_KEEP_WORKSPACES_DAYS:-}
    HOOKBOARD_KEEP_TRANSCRIPTS_DAYS: ${HOOKBOARD_KEEP_TRANSCRIPTS_DAYS:-}
    HOOKBOARD_KEEP_DECISIONS_DAYS: ${HOOKBOARD_KEEP_DECISIONS_DAYS:-}

services:
  web:
    <<: *hookboard
    command: web --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["web:/data"]
    healthcheck:
      test: curl --fail --silent --noproxy 127.0.0.1 http://127.0.0.1:8000/healthz
      start_period: 60s

  worker:
    <<: *hookboard
    command: worker --grace 20
    # The grace time, and then some to end what is left.
    stop_grace_period: 35s
    volumes: ["worker:/data"]
    # Docker's default profiles keep bubblewrap from making namespaces and mounting /proc.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: hookboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username hookboard
      interval: 3s
      retries: 20

  redis:
    image: valkey/valkey:8
    restart: unless-stopped
    command: ["valkey-server", "--save", ""]
    healthcheck:
      test: valkey-cli ping
      interval: 3s

volumes:
  web:
  worker:
  postgres:
