# Needs three secrets in .env: see docs/hosting.md.
name: cutterhead

x-product: &product
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgresql://cutterhead:${POSTGRES_PASSWORD:?see docs/hosting.md}@postgres/cutterhead
    BROKER_URL: redis://:${VALKEY_PASSWORD:?see docs/hosting.md}@valkey:6379/0
    SECRET_KEY: ${SECRET_KEY:?see docs/hosting.md}
    CUTTERHEAD_URL: ${CUTTERHEAD_URL:-http://127.0.0.1:${CUTTERHEAD_PORT:-8000}}
    CUTTERHEAD_DATABASE_DISK: /database
  # Only to see how much room the database has left.
  volumes:
    - postgres:/database:ro
  # Any other setting in .env reaches the product too.
  env_file:
    - path: .env
      required: false
  depends_on:
    upgrade:
      condition: service_completed_successfully

services:
  # What it prints goes to Docker's log, so it leaves out the first-account link.
  upgrade: &upgrade
    <<: *product
    command: [migrate, --no-link]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      valkey:
        condition: service_healthy

  # Only for `docker compose run`.
  migrate:
    <<: *upgrade
    command: [migrate]
    profiles: [commands]
    logging:
      driver: none

  web:
    <<: *product
    ports:
      - 127.0.0.1:${CUTTERHEAD_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/health/")
      start_period: 60s

  worker-short:
    <<: *product
    command: [worker, short]

  worker-long:
    <<: *product
    command: [worker, long]

  postgres:
    image: postgres:18
    restart: unless-stopped
    command:
      - postgres
      - --max_wal_size=4GB
      - --wal_buffers=32MB
      - --max_connections=200
      - --jit=off
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    shm_size: 256mb
    environment:
      POSTGRES_USER: cutterhead
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/hosting.md}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's set-up briefly answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cutterhead]
      interval: 5s
      start_period: 60s

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?see docs/hosting.md}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?see docs/hosting.md}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep PONG]
      interval: 5s

volumes:
  postgres:
