# shellcheck shell=bash
# The cloudflare: tests run the example Worker's bundle under workerd, with bubblewrap in place of its containers.
if ! command -v npm >/dev/null; then install_debian_packages nodejs npm; fi
if ! command -v bwrap >/dev/null; then install_debian_packages bubblewrap; fi
cd "$ROOT/examples/cloudflare-sandbox-bridge" || exit
rm -rf dist
if ! cmp -s package-lock.json node_modules/.installed-lock; then
  npm ci --ignore-scripts --no-audit --no-fund --silent && cp package-lock.json node_modules/.installed-lock || exit
fi
npm run --silent bundle >node_modules/.bundle.log 2>&1 || {
  cat node_modules/.bundle.log
  exit 1
}
