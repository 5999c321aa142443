#!/usr/bin/env bash
# Obtains the programs that the tests run, unless they are installed: from conda-forge into .tools, or from Debian.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="$tools/bin:$PATH"

has() { command -v "$1" >/dev/null; }

missing=()
has redis-server || missing+=(redis-server)
has docker-compose || docker compose version >/dev/null 2>&1 || missing+=(docker-compose)
if [ ${#missing[@]} -gt 0 ] && has micromamba; then
    micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge redis-server docker-compose
    missing=()
fi
has chromium || has chromium-browser || has google-chrome || missing+=(chromium)
[ ${#missing[@]} -gt 0 ] || exit 0

if has apt-get && [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
else
    echo "The tests need ${missing[*]} on the PATH. Install that, and run make again." >&2
    exit 1
fi
