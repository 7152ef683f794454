# A team's box: `docker compose up --wait`, with Compose 2.20 or later. See docs/operations.md.
name: decklog

x-decklog:
  &decklog # Built here and never pulled or pushed: the image holds Claude Code, which may not be redistributed.
  build: .
  pull_policy: build
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  # It has no login and no TLS, so only servers share its network, and its port must stay unpublished.
  eventstore:
    image: eventstore/eventstore:24.10.14
    platform: linux/amd64
    restart: unless-stopped
    environment:
      EVENTSTORE_CLUSTER_SIZE: '1'
      EVENTSTORE_INSECURE: 'true'
      EVENTSTORE_NODE_PORT: '2113'
      EVENTSTORE_TELEMETRY_OPTOUT: 'true'
    healthcheck:
      test: [CMD, curl, --fail, --silent, 'http://127.0.0.1:2113/health/live']
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 60s
    networks: [log]
    volumes:
      - events:/var/lib/eventstore

  server:
    <<: *decklog
    command: [decklog, serve, --no-host]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      eventstore: { condition: service_healthy }
    environment:
      # The same port inside and outside, so that the printed sign-in link works.
      DECKLOG_PORT: ${DECKLOG_PORT:-4770}
      DECKLOG_EVENTSTORE_URL: esdb://eventstore:2113?tls=false
      # A variable with no value is optional, and is passed on from your shell or from .env.
      DECKLOG_ADMIN_TOKEN:
      DECKLOG_PUBLIC_URL:
    networks: [default, log]
    ports:
      - 127.0.0.1:${DECKLOG_PORT:-4770}:${DECKLOG_PORT:-4770}
    volumes:
      - server:/data

  # Gives the host its token and exits, so that the admin token is never in the agents' container.
  enrol:
    <<: *decklog
    command: [node, /app/deploy/enrol-host.mjs, /server, /data]
    depends_on:
      server: { condition: service_healthy }
    environment:
      DECKLOG_URL: http://server:${DECKLOG_PORT:-4770}
      DECKLOG_ADMIN_TOKEN:
    healthcheck: { disable: true }
    volumes:
      - server:/server:ro
      - host:/data

  host:
    <<: *decklog
    command:
      - sh
      - -c
      - >-
        DECKLOG_TOKEN=$$(cat /data/host-token)
        exec decklog host --name box --workspace main=${WORKSPACE_URL:-/workspace} --health-port 4769
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      enrol: { condition: service_completed_successfully }
    # The sandbox needs no capability, but it does need a user namespace, which each of the last three would withhold.
    security_opt:
      - no-new-privileges:true
      # Podman takes no profile from Compose, and its own will do. There, set SANDBOX_OPTION=unmask=ALL.
      - ${SANDBOX_OPTION:-seccomp=deploy/seccomp.json}
      # Docker's profile denies every mount. On Ubuntu 24.04 and later, load deploy/apparmor-profile and name it here.
      - apparmor=${APPARMOR_PROFILE:-unconfined}
      # The kernel mounts no new /proc while parts of the old one are covered. Only root can use those parts.
      - systempaths=unconfined
    environment:
      DECKLOG_URL: http://server:${DECKLOG_PORT:-4770}
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      DECKLOG_FORGE_TOKEN:
    healthcheck:
      test: [CMD, curl, --fail-with-body, --silent, --noproxy, '*', 'http://127.0.0.1:4769/readyz']
      interval: 3s
      timeout: 3s
      retries: 5
      start_period: 60s
    volumes:
      - host:/data
      - worktrees:/data-worktrees
      # Set WORKSPACE to the path of a folder that uid 1000 may write. The default is an empty volume.
      # With WORKSPACE_URL it is unused: the host keeps its clone among the worktrees.
      - ${WORKSPACE:-workspace}:/workspace

  proxy:
    profiles: [tls]
    image: caddy:2
    command: [sh, /deploy/proxy.sh]
    restart: unless-stopped
    depends_on:
      server: { condition: service_healthy }
    environment:
      DECKLOG_PUBLIC_URL:
      SERVERS: server:${DECKLOG_PORT:-4770}
    healthcheck:
      test: [CMD, wget, -q, -Y, 'off', -O, '-', 'http://127.0.0.1:4768/readyz']
      interval: 5s
      timeout: 10s
      retries: 6
    ports: ['80:80', '443:443']
    volumes:
      - ./deploy:/deploy:ro
      - certificates:/data

networks:
  log:
    internal: true

volumes:
  events:
  server:
  host:
  worktrees:
  workspace:
  certificates:
