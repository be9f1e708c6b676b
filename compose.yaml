# Untried: this file's syntax has been checked, and it has never been started. See docs/install.md.

name: pier

services:
  pier:
    build: .
    init: true
    restart: unless-stopped
    # Runs have 5 seconds to finish, and plugins 13 more to close.
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8080:8080
    # Providers' keys, and any other variable of Pier's.
    env_file:
      - path: pier.env
        required: false
    environment:
      # The server is on this file's private network, and has no certificate.
      PIER_DATABASE_URL: postgres://pier:${POSTGRES_PASSWORD:?set it in .env}@postgres/pier?sslmode=disable
      PIER_SECRET_KEY: ${PIER_SECRET_KEY:?set it in .env}
      PIER_PUBLIC_URL: ${PIER_PUBLIC_URL:-http://localhost:8080}
    volumes:
      - data:/var/lib/pier
      - work:/srv/work
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pier
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server that sets the database up does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pier]
      interval: 2s
      retries: 30

volumes:
  data:
  work:
  postgres:
