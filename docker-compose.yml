name: decklog

services:
  decklog:
    # Built here and never pulled or pushed: the image holds Claude Code, which may not be redistributed.
    build: .
    pull_policy: build
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      eventstore:
        condition: service_healthy
    environment:
      # The same port inside and outside, so that the printed sign-in link works.
      DECKLOG_PORT: ${DECKLOG_PORT:-4770}
      DECKLOG_EVENTSTORE_URL: esdb://eventstore:2113?tls=false
      # These are optional, and are passed on from your shell or from .env.
      DECKLOG_ADMIN_TOKEN:
      DECKLOG_PUBLIC_URL:
      ANTHROPIC_API_KEY:
    ports:
      - 127.0.0.1:${DECKLOG_PORT:-4770}:${DECKLOG_PORT:-4770}
    volumes:
      - data:/data
      # Set WORKSPACE to the path of a folder that uid 1000 may write. The default is an empty volume.
      - ${WORKSPACE:-workspace}:/workspace

  # It has no login and no TLS, so its port must stay unpublished.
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
    volumes:
      - events:/var/lib/eventstore

volumes:
  data:
  events:
  workspace:
