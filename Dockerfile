# The portal:  docker build -t berth .
# The agent:   docker build -t berth-agent --target agent .

FROM golang:1.26-bookworm AS source
# Lets go.mod ask for a later patch release than the image has.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

FROM source AS build-agent
ARG VERSION=dev
RUN CGO_ENABLED=1 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/berth-agent ./cmd/berth-agent

FROM source AS build-portal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/berth ./cmd/berth

# NVIDIA's container toolkit mounts the host's NVML, which needs glibc.
# The agent runs as root, to see whose each process is.
FROM gcr.io/distroless/base-debian12 AS agent
COPY --from=build-agent /out/berth-agent /usr/local/bin/berth-agent
ENV NVIDIA_DRIVER_CAPABILITIES=utility
ENTRYPOINT ["berth-agent"]
CMD ["run"]

# This image has no Postgres of its own: set BERTH_DATABASE_URL.
FROM gcr.io/distroless/static-debian12:nonroot AS portal
COPY --from=build-portal /out/berth /usr/local/bin/berth
ENV BERTH_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["berth"]
CMD ["serve"]
