# shellcheck shell=bash
# The MCP server is tested with the official TypeScript SDK as its client.
command -v npm >/dev/null || install_debian_packages nodejs npm
npm ci --prefix mikan-app/src/test/mcp-client --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
