# Warmgate on one machine: PostgreSQL, a TLS proxy and local pods. docs/deploy.md says what goes in .env.
name: warmgate

services:
  console:
    build: ..
    image: warmgate
    environment:
      DATABASE_URL: postgres://warmgate:${POSTGRES_PASSWORD:?Set it in .env}@database/warmgate
      WARMGATE_ORIGIN: https://${WARMGATE_HOST:?Set it in .env}
      WARMGATE_ENCRYPTION_KEY: ${WARMGATE_ENCRYPTION_KEY:?Set it in .env}
      WARMGATE_SESSION_KEY: ${WARMGATE_SESSION_KEY:?Set it in .env}
      WARMGATE_AUDIT_SIGNING_KEY: ${WARMGATE_AUDIT_SIGNING_KEY:?Set it in .env}
    volumes: [data:/data]
    networks: [front, back]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=3)"]
      interval: 10s
      start_period: 60s
    depends_on:
      database: {condition: service_healthy}
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: warmgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=warmgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${WARMGATE_HOST}", --to, "console:8000"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    networks: [front]
    restart: unless-stopped

networks:
  front:
  back: {internal: true}

volumes:
  certificates:
  data:
  database:
