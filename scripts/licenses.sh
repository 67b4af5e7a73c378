#!/usr/bin/env bash
# Gathers into a directory the licences of all that the program links or embeds on this platform.
set -euo pipefail
mkdir -p "${1:?usage: licenses.sh DIRECTORY}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# texts SOURCE TARGET copies the licences and notices that lie directly in a directory.
texts() {
  local file
  for file in "$1"/{LICEN[CS]E,Licen[cs]e,licen[cs]e,COPYING,NOTICE,PATENTS}*; do
    if [[ -f $file && $file != *.go ]]; then
      mkdir -p "$2"
      install -m 644 "$file" "$2"
    fi
  done
}

# A package may have a licence of its own, anywhere on the way up to its module's.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/iceblink |
  while IFS='|' read -r module root dir; do
    while [[ $dir == "$root"* ]]; do
      texts "$dir" "$out/go/$module${dir#"$root"}"
      dir=${dir%/*}
    done
    if [[ -z $(find "$out/go/$module" -maxdepth 1 -type f) ]]; then
      echo "$module has no licence file" >&2
      exit 1
    fi
  done

# Some packagers keep Go's own licence elsewhere; x/sys has the same text.
texts "$(go list -m -f '{{.Dir}}' golang.org/x/sys)" "$out/go/std"
install -m 644 scripts/duckdb-licenses.txt "$out/duckdb-bundled.txt"
install -m 644 web/dist/licenses.txt "$out/console.txt"
install -m 644 web/dist/font-licenses.txt "$out/console-fonts.txt"
