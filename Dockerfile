# Build this image where it runs, and never push it: it holds Claude Code, which may not be redistributed.

# The sandbox, and what agents reach for. The build needs some of it too: better-sqlite3 compiles itself where it has no prebuilt binary.
FROM node:22-bookworm-slim AS tools
RUN apt-get update \
  && apt-get install -y --no-install-recommends \
    bubblewrap build-essential ca-certificates curl fd-find file git git-lfs jq less openssh-client pkg-config \
    procps python-is-python3 python3 python3-venv ripgrep socat tini unzip xz-utils zip \
  && rm -rf /var/lib/apt/lists/* \
  && ln -s /usr/bin/fdfind /usr/local/bin/fd

FROM tools AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The `prepare` script would build, and the sources are not here yet.
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY tsconfig.json ./
COPY libs libs
COPY apps apps
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM tools
COPY deploy/toolchains /opt/toolchains
RUN find /opt/toolchains -name '*.sh' -print0 | sort -z | xargs -0 -r -n 1 bash -euxo pipefail
RUN install -d -o node -g node -m 700 /data \
  && install -d -o node -g node /workspace /data-worktrees \
  && ln -s /app/dist/apps/cli/main.js /usr/local/bin/decklog
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
COPY deploy deploy
# Copies keep the modes that they have in the clone, which may be closed to other users.
RUN chmod -R a+rX package.json dist deploy
ENV DECKLOG_HOST=0.0.0.0 DECKLOG_PORT=4770 DECKLOG_DATA=/data
USER node
VOLUME /data
EXPOSE 4770
# The port opens only after a rebuild of the read models. The first success ends the start period.
HEALTHCHECK --interval=5s --timeout=5s --retries=6 --start-period=1h \
  CMD curl --fail --silent --show-error --noproxy '*' "http://127.0.0.1:$DECKLOG_PORT/readyz"
ENTRYPOINT ["tini", "--"]
CMD ["decklog", "serve", "--workspace", "main=/workspace"]
