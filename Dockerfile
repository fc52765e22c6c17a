# Any image with Go and CA certificates will do: the build uses no shell, and no
# network if the image's module cache has what it needs.
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
# WORKDIR makes directories without a shell. A new volume takes its owner from them.
WORKDIR /volumes/data
WORKDIR /volumes/secret
WORKDIR /src
COPY . .
ENV CGO_ENABLED=0
RUN ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", "/skillcenter", "./cmd/skillcenter"]

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /volumes/ /var/lib/skillcenter/
COPY --from=build /skillcenter /usr/local/bin/
USER 65532:65532
ENV PATH=/usr/local/bin \
    SC_DATA_DIR=/var/lib/skillcenter/data \
    SC_HTTP=0.0.0.0:8125 \
    SC_MQTT=0.0.0.0:1883
EXPOSE 8125 1883
ENTRYPOINT ["skillcenter"]
CMD ["serve"]
