# shellcheck shell=bash
# A browser opens the preview of a real Vite server, which runs in the local mode.
install_debian_packages bubblewrap chromium chromium-driver python3
command -v npm >/dev/null || install_debian_packages nodejs npm
npm ci --prefix mikan-app/src/test/vite-app --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
