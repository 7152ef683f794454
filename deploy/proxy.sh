#!/bin/sh
set -eu
: "${DECKLOG_PUBLIC_URL:?must be the address that people use, such as https://decklog.example.com}"
# Caddy would take a last slash for the only path to serve.
SITE=${DECKLOG_PUBLIC_URL%/} exec caddy run --config "$(dirname "$0")/Caddyfile"
