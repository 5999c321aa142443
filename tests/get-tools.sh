#!/usr/bin/env bash
# Obtains the programs that the tests run, unless they are installed: from conda-forge into .tools, or from Debian.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="$tools/bin:$PATH"

missing=()
command -v redis-server >/dev/null || missing+=(redis-server)
command -v docker-compose >/dev/null || docker compose version >/dev/null 2>&1 || missing+=(docker-compose)
[ ${#missing[@]} -gt 0 ] || exit 0

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge redis-server docker-compose
elif command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
else
    echo "The tests need ${missing[*]}. Install that, or micromamba, and run make again." >&2
    exit 1
fi
