# This image has never been built. docs/install.md says what was tried without Docker.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=0.0.0-dev
RUN go build -ldflags "-s -w -X github.com/iceblink/iceblink/internal/version.release=$VERSION" -o /iceblink ./cmd/iceblink \
    && mkdir /data

# DuckDB needs the C++ runtime, which the cc image has.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /iceblink /usr/local/bin/iceblink
COPY --from=build --chown=nonroot:nonroot /data /data
WORKDIR /data
VOLUME /data
EXPOSE 8470 8471
# The server refuses these addresses until it is given --tls-cert and --tls-key, or --insecure.
ENTRYPOINT ["/usr/local/bin/iceblink", "serve", "--http", "0.0.0.0:8470", "--flight", "0.0.0.0:8471"]
