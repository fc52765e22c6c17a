# Three replicas on one machine. See docs/compose.md.

x-replica: &replica
  build:
    context: .
    args:
      BUILDER: ${SC_BUILDER:-golang:1.26}
  command: [serve, --create-secret]
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  healthcheck:
    test: [CMD, skillcenter, ready]
    interval: 3s
    timeout: 3s
    retries: 5
    start_period: 30s

x-environment: &environment
  SC_RAFT: 0.0.0.0:8126
  SC_GOSSIP: 0.0.0.0:8127
  SC_JOIN: sc1:8127,sc2:8127,sc3:8127
  SC_BOOTSTRAP_EXPECT: "3"
  SC_SECRET_FILE: /var/lib/skillcenter/secret/secret
  SC_PUBLIC_ADDR: http://${SC_PUBLIC_HOST:-127.0.0.1}:8125,http://${SC_PUBLIC_HOST:-127.0.0.1}:8225,http://${SC_PUBLIC_HOST:-127.0.0.1}:8325
  # These come from the shell or from .env, if they are set there.
  SC_SECRET:
  SC_ADMIN_TOKEN:
  SC_APP_TOKEN:
  SC_ACTIVATION_CODE:
  SC_NODE_TTL:
  SC_ELECTION_TIMEOUT:
  SC_LOG_LEVEL:

services:
  sc1:
    <<: *replica
    environment:
      <<: *environment
      SC_ID: sc1
      SC_ADVERTISE_HTTP: http://${SC_PUBLIC_HOST:-127.0.0.1}:8125
      SC_ADVERTISE_MQTT: mqtt://${SC_PUBLIC_HOST:-127.0.0.1}:1883
    ports:
      - "${SC_BIND:-127.0.0.1}:8125:8125"
      - "${SC_BIND:-127.0.0.1}:1883:1883"
    volumes:
      - sc1-data:/var/lib/skillcenter/data
      - secret:/var/lib/skillcenter/secret

  sc2:
    <<: *replica
    environment:
      <<: *environment
      SC_ID: sc2
      SC_ADVERTISE_HTTP: http://${SC_PUBLIC_HOST:-127.0.0.1}:8225
      SC_ADVERTISE_MQTT: mqtt://${SC_PUBLIC_HOST:-127.0.0.1}:1884
    ports:
      - "${SC_BIND:-127.0.0.1}:8225:8125"
      - "${SC_BIND:-127.0.0.1}:1884:1883"
    volumes:
      - sc2-data:/var/lib/skillcenter/data
      - secret:/var/lib/skillcenter/secret

  sc3:
    <<: *replica
    environment:
      <<: *environment
      SC_ID: sc3
      SC_ADVERTISE_HTTP: http://${SC_PUBLIC_HOST:-127.0.0.1}:8325
      SC_ADVERTISE_MQTT: mqtt://${SC_PUBLIC_HOST:-127.0.0.1}:1885
    ports:
      - "${SC_BIND:-127.0.0.1}:8325:8125"
      - "${SC_BIND:-127.0.0.1}:1885:1883"
    volumes:
      - sc3-data:/var/lib/skillcenter/data
      - secret:/var/lib/skillcenter/secret

volumes:
  sc1-data:
  sc2-data:
  sc3-data:
  secret:
