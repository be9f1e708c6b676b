# Untried: this image has never been built. See docs/install.md.

FROM node:22-trixie-slim AS node

FROM rust:1.95-trixie AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package pier-cli

# Node is for the plugins that need it, and PostgreSQL 17's client for `pier backup`.
FROM node
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git postgresql-client tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node -m 700 /var/lib/pier /srv/work
COPY --from=build /source/target/release/pier /usr/local/bin/pier
USER node
ENV PI_DATA_DIR=/var/lib/pier
WORKDIR /srv/work
EXPOSE 8080
ENTRYPOINT ["pier"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
