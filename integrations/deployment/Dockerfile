# From the repository's root: docker build -f integrations/deployment/Dockerfile -t notif-router .
FROM python:3.12-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends redis-server && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY requirements.txt pyproject.toml README.md ./
RUN pip install --no-cache-dir -r requirements.txt
COPY router router
COPY workers workers
RUN pip install --no-cache-dir --no-deps . && useradd --system router && install -d -o router -m 700 /data

USER router
WORKDIR /app
ENV ROUTER_HOME=/data ROUTER_LISTEN=0.0.0.0:8070 ROUTER_GATEWAY_LISTEN=0.0.0.0:8071
VOLUME /data
EXPOSE 8070 8071
HEALTHCHECK CMD ["notif-router", "status"]
CMD ["notif-router", "up"]
