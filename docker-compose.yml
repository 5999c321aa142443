# Needs MEMLAW_API_KEYS and REDIS_PASSWORD, in the environment or in .env. See docs/production.md.
x-memlaw: &memlaw
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

x-settings: &settings
  MEMLAW_REDIS_URL: "redis://:${REDIS_PASSWORD:?set it to letters and digits}@redis:6379/0"
  # An empty value stands for the default.
  MEMLAW_REDIS_IS_DURABLE: "${MEMLAW_REDIS_IS_DURABLE:-}"
  MEMLAW_MAX_ACTIVE_JOBS: "${MEMLAW_MAX_ACTIVE_JOBS:-}"
  MEMLAW_MAX_STORED_BYTES: "${MEMLAW_MAX_STORED_BYTES:-}"
  MEMLAW_RETENTION_DAYS: "${MEMLAW_RETENTION_DAYS:-}"
  MEMLAW_TIME_LIMIT_SECONDS: "${MEMLAW_TIME_LIMIT_SECONDS:-}"
  MEMLAW_MEMORY_LIMIT: "${MEMLAW_MEMORY_LIMIT:-}"
  MEMLAW_LEASE_SECONDS: "${MEMLAW_LEASE_SECONDS:-}"
  MEMLAW_MAX_ATTEMPTS: "${MEMLAW_MAX_ATTEMPTS:-}"
  MEMLAW_PATH_PREFIX: "${MEMLAW_PATH_PREFIX:-}"
  MEMLAW_LOG_LEVEL: "${MEMLAW_LOG_LEVEL:-}"

services:
  api:
    <<: *memlaw
    command: ["memlaw", "serve", "--host", "0.0.0.0"]
    environment:
      <<: *settings
      MEMLAW_API_KEYS: "${MEMLAW_API_KEYS:?set it to owner:secret}"
    ports:
      # Loopback by default, because keys must not cross a network without TLS.
      - "${MEMLAW_PUBLISH:-127.0.0.1:8000}:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 20s

  worker:
    <<: *memlaw
    command: ["memlaw", "worker", "--queues", "analytic", "--concurrency", "2", "--device", "cpu"]
    environment: *settings
    stop_grace_period: 2m

  training-worker:
    <<: *memlaw
    profiles: ["training"]
    build: &with-torch
      context: .
      args:
        EXTRAS: "[train]"
    command: ["memlaw", "worker", "--queues", "training", "--concurrency", "2", "--device", "cpu"]
    environment: *settings
    stop_grace_period: 2m

  gpu-worker:
    <<: *memlaw
    profiles: ["gpu"]
    build: *with-torch
    command: ["memlaw", "worker", "--queues", "training", "--concurrency", "1", "--device", "cuda"]
    environment: *settings
    stop_grace_period: 2m
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: ["gpu"]

  redis:
    image: redis:8
    restart: unless-stopped
    command: ["redis-server", "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction",
              "--stop-writes-on-bgsave-error", "no",
              "--requirepass", "${REDIS_PASSWORD:?set it to letters and digits}"]
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?set it to letters and digits}"
    volumes:
      - redis-data:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  redis-data:
