#!/bin/sh
# Starts a server with the secrets that the first one made. Usage: second-server.sh FIRST_DATA_FOLDER
set -eu
cp -p "$1/audit-key.pem" "$DECKLOG_DATA"
[ -n "${DECKLOG_ADMIN_TOKEN:-}" ] || cp -p "$1/admin-token" "$DECKLOG_DATA"
exec decklog serve --no-host
