# Services on the same network reach the router at http://notif-router:8070, and its gateway on port 8071.
services:
  notif-router:
    build:
      context: ../..
      dockerfile: integrations/deployment/Dockerfile
    # The routing table in force is remembered by the name of the host that published it.
    hostname: notif-router
    init: true
    restart: unless-stopped
    stop_grace_period: 330s
    # Compose reads it only when it makes the container. After an edit, run `up -d` again: `restart` is not enough.
    env_file: ../../.env
    # These win over .env, where a loopback address or a path on the host would cut the container off.
    environment:
      ROUTER_HOME: /data
      ROUTER_LISTEN: 0.0.0.0:8070
      ROUTER_GATEWAY_LISTEN: 0.0.0.0:8071
    ports:
      - 127.0.0.1:8070:8070
      - 127.0.0.1:8071:8071
    volumes:
      # The folder and not the file, or a save by rename would never be seen.
      - ../../config:/app/config:ro
      - data:/data

volumes:
  data:
