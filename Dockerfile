# Cross-compiles on the builder's own platform, so no emulation is needed:
#   docker buildx build --platform linux/amd64,linux/arm64 -t REGISTRY/fieldguard:0.2.0 --push .
FROM --platform=$BUILDPLATFORM rust:1.95-bookworm AS build
ARG TARGETARCH
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY charts/fieldguard/presets.yaml charts/fieldguard/
# Cargo wants every target's file to exist, even those that it does not build.
COPY benches benches
COPY tests tests
RUN set -eu; \
    case "$TARGETARCH" in amd64) arch=x86_64 ;; arm64) arch=aarch64 ;; *) echo "no build for $TARGETARCH"; exit 1 ;; esac; \
    if [ "$arch" != "$(uname -m)" ]; then \
      apt-get update; \
      apt-get install -y --no-install-recommends "gcc-$(echo "$arch" | tr _ -)-linux-gnu" "libc6-dev-$TARGETARCH-cross"; \
    fi; \
    rustup target add "$arch-unknown-linux-gnu"; \
    cargo rustc --locked --profile image --bin fieldguard --target "$arch-unknown-linux-gnu" -- \
      -C target-feature=+crt-static -C "linker=$arch-linux-gnu-gcc" \
      -C link-arg=-Wl,-z,pack-relative-relocs; \
    cp "target/$arch-unknown-linux-gnu/image/fieldguard" /fieldguard

FROM scratch
COPY --from=build /fieldguard /fieldguard
# With --aws, the SDK verifies EKS and STS by these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 9443 9090
ENTRYPOINT ["/fieldguard"]
CMD ["serve", "--listen=0.0.0.0:9443", "--ops-listen=0.0.0.0:9090"]
