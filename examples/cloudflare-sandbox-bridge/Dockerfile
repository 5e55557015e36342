# The tag must equal the version of @cloudflare/sandbox in package.json.
FROM docker.io/cloudflare/sandbox:0.12.10

# Add the tools that your agent needs here. A sandbox loses all else when it sleeps.

COPY container/relay.mjs /opt/mikan/
COPY node_modules/ws /opt/mikan/node_modules/ws

# The relay's port. Only `wrangler dev` needs it declared.
EXPOSE 47913
