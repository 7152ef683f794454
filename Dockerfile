# Build this image where it runs, and never push it: it holds Claude Code, which may not be redistributed.

FROM node:22-bookworm-slim AS build
# better-sqlite3 compiles itself where it has no prebuilt binary.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make python3
WORKDIR /app
COPY package.json package-lock.json ./
# The `prepare` script would build, and the sources are not here yet.
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data \
  && install -d -o node -g node /workspace /data-worktrees \
  && ln -s /app/dist/apps/cli/main.js /usr/local/bin/decklog
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/deploy deploy
ENV DECKLOG_HOST=0.0.0.0 DECKLOG_PORT=4770 DECKLOG_DATA=/data
USER node
VOLUME /data
EXPOSE 4770
# The port opens only after a rebuild of the read models. The first success ends the start period.
HEALTHCHECK --interval=10s --timeout=5s --start-period=1h \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.DECKLOG_PORT || 4770}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--"]
CMD ["decklog", "serve", "--workspace", "main=/workspace"]
