FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.stampedVersion=$VERSION" -o /image/bin/pinward ./cmd/pinward \
 && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && echo 'pinward:x:65532:65532::/data:' > /image/etc/passwd \
 && install -d -m 1777 /image/tmp \
 && install -d -m 0700 -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV PINWARD_DATA_DIR=/data PINWARD_LISTEN=0.0.0.0:8470
# Without a volume, the embedded store's PINs would go with the container.
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["/bin/pinward"]
CMD ["serve"]
