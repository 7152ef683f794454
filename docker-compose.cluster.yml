# Three EventStoreDB nodes and two servers: `docker compose -f docker-compose.cluster.yml up --wait`.
name: decklog-cluster

x-cluster: &cluster
  EVENTSTORE_CLUSTER_SIZE: '3'
  EVENTSTORE_DISCOVER_VIA_DNS: 'false'

x-log-url: &log-url esdb://eventstore:2113,eventstore-2:2113,eventstore-3:2113?tls=false

services:
  eventstore:
    extends: { file: docker-compose.yml, service: eventstore }
    environment:
      <<: *cluster
      EVENTSTORE_REPLICATION_IP: 172.30.77.11
      EVENTSTORE_ADVERTISE_HOST_TO_CLIENT_AS: 172.30.77.11
      EVENTSTORE_GOSSIP_SEED: 172.30.77.12:2113,172.30.77.13:2113
    networks:
      log: { ipv4_address: 172.30.77.11 }

  eventstore-2:
    extends: { file: docker-compose.yml, service: eventstore }
    environment:
      <<: *cluster
      EVENTSTORE_REPLICATION_IP: 172.30.77.12
      EVENTSTORE_ADVERTISE_HOST_TO_CLIENT_AS: 172.30.77.12
      EVENTSTORE_GOSSIP_SEED: 172.30.77.11:2113,172.30.77.13:2113
    networks:
      log: { ipv4_address: 172.30.77.12 }
    volumes:
      - events-2:/var/lib/eventstore

  eventstore-3:
    extends: { file: docker-compose.yml, service: eventstore }
    environment:
      <<: *cluster
      EVENTSTORE_REPLICATION_IP: 172.30.77.13
      EVENTSTORE_ADVERTISE_HOST_TO_CLIENT_AS: 172.30.77.13
      EVENTSTORE_GOSSIP_SEED: 172.30.77.11:2113,172.30.77.12:2113
    networks:
      log: { ipv4_address: 172.30.77.13 }
    volumes:
      - events-3:/var/lib/eventstore

  server:
    extends: { file: docker-compose.yml, service: server }
    depends_on:
      eventstore-2: { condition: service_healthy }
      eventstore-3: { condition: service_healthy }
    environment:
      DECKLOG_EVENTSTORE_URL: *log-url
      DECKLOG_PEER_URL: http://server:${DECKLOG_PORT:-4770}

  # It cannot extend `server`: Compose before 2.24.4 has no way to replace the published port.
  server-2:
    build: .
    pull_policy: build
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    command: [sh, /app/deploy/second-server.sh, /first]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      server: { condition: service_healthy }
    environment:
      DECKLOG_PORT: ${DECKLOG_SECOND_PORT:-4771}
      DECKLOG_EVENTSTORE_URL: *log-url
      DECKLOG_PEER_URL: http://server-2:${DECKLOG_SECOND_PORT:-4771}
      DECKLOG_ADMIN_TOKEN:
      DECKLOG_PUBLIC_URL:
    networks: [default, log]
    ports:
      - 127.0.0.1:${DECKLOG_SECOND_PORT:-4771}:${DECKLOG_SECOND_PORT:-4771}
    volumes:
      - server-2:/data
      - server:/first:ro

  enrol:
    extends: { file: docker-compose.yml, service: enrol }

  host:
    extends: { file: docker-compose.yml, service: host }
    environment:
      DECKLOG_URL: http://server:${DECKLOG_PORT:-4770},http://server-2:${DECKLOG_SECOND_PORT:-4771}

  proxy:
    extends: { file: docker-compose.yml, service: proxy }
    environment:
      SERVERS: server:${DECKLOG_PORT:-4770} server-2:${DECKLOG_SECOND_PORT:-4771}

networks:
  log:
    internal: true
    ipam:
      # The servers are given addresses from the upper half, so they never take a node's.
      config: [{ subnet: 172.30.77.0/24, ip_range: 172.30.77.128/25 }]

volumes:
  events:
  events-2:
  events-3:
  server:
  server-2:
  host:
  worktrees:
  workspace:
  certificates:
