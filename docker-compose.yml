# Berth with its own Postgres and identity provider, for a trial on one machine.
# The passwords are public, so every port is bound to loopback.
#
#   echo "BERTH_BOOTSTRAP_TOKEN=$(openssl rand -hex 24)" > .env
#   docker compose up --build --detach
#   docker compose exec portal berth apply -f /etc/berth/org.yaml
#
# Open http://127.0.0.1:8080, and sign in as admin@example.org or
# researcher@example.org with the password berth-trial.
#
# To add this machine's GPUs, which needs NVIDIA's container toolkit, make a
# join token on the admin page:
#
#   BERTH_JOIN_TOKEN=... docker compose --profile agent up --build --detach
name: berth

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: berth
      POSTGRES_PASSWORD: berth-trial
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the image's first-run set-up does not answer on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=berth]
      interval: 2s
      retries: 30

  dex:
    image: ghcr.io/dexidp/dex:v2.45.1
    restart: unless-stopped
    command: [dex, serve, /etc/dex/berth.yaml]
    volumes:
      - ./deploy/compose/dex.yaml:/etc/dex/berth.yaml:ro
    ports:
      - 127.0.0.1:5556:5556
      - 127.0.0.1:8080:8080 # the portal's; see its network_mode
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:5556/dex/healthz"]
      interval: 2s
      retries: 30

  portal:
    build: {context: ., target: portal}
    restart: unless-stopped
    stop_grace_period: 30s
    # The browser and the portal must reach the issuer by the same URL.
    # In Dex's network namespace, 127.0.0.1:5556 is Dex for both.
    network_mode: service:dex
    environment:
      BERTH_URL: http://127.0.0.1:8080
      BERTH_DATABASE_URL: postgres://berth:berth-trial@postgres:5432/berth?sslmode=disable
      BERTH_OIDC_ISSUER: http://127.0.0.1:5556/dex
      BERTH_OIDC_CLIENT_ID: berth
      BERTH_OIDC_CLIENT_SECRET: berth-trial
      BERTH_ADMIN_GROUPS: berth-admins
      BERTH_BOOTSTRAP_TOKEN: ${BERTH_BOOTSTRAP_TOKEN:-}
      # For commands run with "docker compose exec portal berth".
      BERTH_TOKEN: ${BERTH_BOOTSTRAP_TOKEN:-}
    volumes:
      - ./deploy/compose/org.yaml:/etc/berth/org.yaml:ro
    depends_on:
      postgres: {condition: service_healthy}
      dex: {condition: service_healthy, restart: true}

  agent:
    profiles: [agent]
    build: {context: ., target: agent}
    restart: unless-stopped
    # The driver leaves out processes of other PID namespaces.
    pid: host
    # The host's name is the node's, and its loopback has the portal.
    uts: host
    network_mode: host
    # Both, to read which program another user's process runs.
    cap_add: [SYS_PTRACE]
    security_opt: [apparmor=unconfined]
    environment:
      BERTH_URL: http://127.0.0.1:8080
      BERTH_JOIN_TOKEN: ${BERTH_JOIN_TOKEN:-}
    volumes:
      - agent:/var/lib/berth-agent
      - /etc/passwd:/etc/passwd:ro
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, utility]}
    depends_on: [portal]

volumes:
  postgres:
  agent:
