# Untried: actionlint has checked this file, and it has never run. A test runs the scripts in release/.
# It pushes the image and the chart to this repository's own registry, and drafts a release with all the files.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  command:
    strategy:
      matrix:
        include:
          # The container's glibc is older than the runner's, so the command runs on more hosts.
          - {platform: linux-amd64, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {platform: linux-arm64, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm"}
          - {platform: macos-amd64, target: x86_64-apple-darwin, runner: macos-15, container: ""}
          - {platform: macos-arm64, target: aarch64-apple-darwin, runner: macos-15, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the command
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --locked --release --target "$TARGET"
          release/pack-command "target/$TARGET/release/fieldguard" "$GITHUB_REF_NAME" "$PLATFORM" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/*

  publish:
    needs: [test, command]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ghcr.io
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - uses: docker/setup-buildx-action@v3
      # An image's name must be in lower case, and a repository's need not be.
      - name: Name the image
        run: echo "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
      # This comes before any push, since it fails if the tag is not the chart's version.
      - name: Pack the chart
        run: release/pack-chart "$GITHUB_REF_NAME" "$IMAGE" dist
      - name: Sign in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
      - name: Build and push the image
        run: |
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE:${GITHUB_REF_NAME#v}" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --output type=registry --output "type=oci,dest=dist/fieldguard-$GITHUB_REF_NAME-image.tar" .
      - name: Push the chart
        run: helm push "dist/fieldguard-${GITHUB_REF_NAME#v}.tgz" "oci://$IMAGE/charts"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          release/write-index "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" dist
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
