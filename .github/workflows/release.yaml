# Untried: actionlint has checked this file, and it has never run.
# It drafts a release with the binaries, the image and the chart as files. It pushes to no registry.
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

  chart:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Package the chart
        run: helm package charts/fieldguard --destination dist
      # A test holds the chart's version equal to the binary's.
      - name: Check that the tag names its version
        run: ls "dist/fieldguard-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: chart
          path: dist/*

  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-buildx-action@v3
      - name: Build the image, and keep its files too
        run: |
          mkdir dist
          docker buildx build --platform linux/amd64,linux/arm64 --tag "fieldguard:${GITHUB_REF_NAME#v}" \
            --output "type=oci,dest=dist/fieldguard-$GITHUB_REF_NAME-image.tar" \
            --output "type=local,dest=$RUNNER_TEMP/image" .
      - name: Pack the image's static binaries
        run: |
          for arch in amd64 arm64; do
            tar -czf "dist/fieldguard-$GITHUB_REF_NAME-linux-$arch.tar.gz" \
              LICENSE -C "$RUNNER_TEMP/image/linux_$arch" fieldguard
          done
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/*

  macos:
    runs-on: macos-15
    strategy:
      matrix:
        include:
          - {arch: arm64, target: aarch64-apple-darwin}
          - {arch: amd64, target: x86_64-apple-darwin}
    env:
      ARCH: ${{ matrix.arch }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the binary
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --locked --release --target "$TARGET"
      - name: Pack it
        run: |
          mkdir dist
          tar -czf "dist/fieldguard-$GITHUB_REF_NAME-macos-$ARCH.tar.gz" LICENSE -C "target/$TARGET/release" fieldguard
      - uses: actions/upload-artifact@v4
        with:
          name: macos-${{ matrix.arch }}
          path: dist/*

  draft:
    needs: [test, chart, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Write the checksums
        run: sha256sum fieldguard-* > SHA256SUMS
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes fieldguard-* SHA256SUMS
