#!/usr/bin/env bash
# Builds dist/iceblink-VERSION-OS-ARCH.tar.gz for this machine's platform, and dist/SHA256SUMS.
# DuckDB is linked through cgo, so each platform is built on a machine of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo "0.0.0-$(git describe --always --dirty 2>/dev/null || echo dev)")}
version=${version#v}
if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]]; then
  echo "VERSION must be like 1.2.0, not '$version'" >&2
  exit 2
fi
name=iceblink-$version-$(go env GOOS)-$(go env GOARCH)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist "$stage/$name"
go build -ldflags "-s -w -X github.com/iceblink/iceblink/internal/version.release=$version" -o "$stage/$name/iceblink" ./cmd/iceblink
cp -R LICENSE ./*.md docs deploy "$stage/$name"
scripts/licenses.sh "$stage/$name/licenses"
tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
(cd dist && shasum -a 256 iceblink-*.tar.gz >SHA256SUMS)
echo "dist/$name.tar.gz"
