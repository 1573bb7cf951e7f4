# Three replicas on one Redis, behind nginx at http://localhost:8080/mcp.
name: toolsift

x-replica: &replica
  build:
    context: ..
    dockerfile: config/Dockerfile
  environment:
    TOOLSIFT_HTTP_TOKEN: ${TOOLSIFT_HTTP_TOKEN:?set it to the bearer token}
    TOOLSIFT_STORE_KEY: ${TOOLSIFT_STORE_KEY:?set it to the key that encrypts logins}
  volumes:
    # The folder, since a file that is mounted alone misses an edit that replaces it.
    - ./replica:/etc/toolsift:ro
  depends_on:
    redis: { condition: service_healthy }
  # drain_delay and drain_timeout, and time for the servers to stop.
  stop_grace_period: 35s
  restart: unless-stopped
  read_only: true
  tmpfs:
    - /tmp
    - /var/lib/toolsift:exec,uid=10001,gid=10001,mode=0700
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  toolsift-1: *replica
  toolsift-2: *replica
  toolsift-3: *replica

  redis:
    image: redis:7-bookworm
    command: [redis-server, --appendonly, "yes"]
    user: redis
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped
    cap_drop: [ALL]

  nginx:
    image: nginx:stable
    user: nginx
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      toolsift-1: { condition: service_healthy }
      toolsift-2: { condition: service_healthy }
      toolsift-3: { condition: service_healthy }
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]

volumes:
  redis:
