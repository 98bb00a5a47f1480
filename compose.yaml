name: flowcall

x-flowcall: &flowcall
  build: .
  env_file:
    - path: .env
      required: false
  environment: &environment
    FLOWCALL_REDIS_URL: redis://redis:6379/0
    FLOWCALL_KEY: ${FLOWCALL_KEY:?put it in .env; make one with openssl rand -hex 32}
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    image: redis:7
    # With less, a crash of Redis could forget that a request was sent.
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *flowcall
    # Longer than FLOWCALL_MAX_TIMEOUT_MS, so that running calls can finish.
    stop_grace_period: 70s

  api:
    <<: *flowcall
    command: serve --host 0.0.0.0
    environment:
      <<: *environment
      FLOWCALL_API_KEYS: ${FLOWCALL_API_KEYS:?put role:key pairs in .env; make a key with openssl rand -hex 24}
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    stop_grace_period: 70s
    # The image's own check is a worker's.
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1", 8000); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
      interval: 15s
      start_period: 20s

volumes:
  redis:
