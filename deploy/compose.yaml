# One broker and a worker, reachable from this machine only: docker compose -f deploy/compose.yaml up --build
name: pdhp

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, kafka:19092]
      interval: 15s
      timeout: 15s
      start_period: 60s

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    # Time for the last snapshot.
    stop_grace_period: 90s
    depends_on:
      kafka:
        condition: service_healthy
    ports:
      # A range, so that --scale worker=4 finds a port for each.
      - 127.0.0.1:6066-6069:6066
    environment:
      PDHP_BROKERS: kafka:19092
      PDHP_PARTITIONS: ${PDHP_PARTITIONS:-1}
      PDHP_WEB_HOST: 0.0.0.0
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:6066/readyz')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

volumes:
  kafka:
