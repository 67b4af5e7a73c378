#!/usr/bin/env bash
# Runs `iceblink bench` beside a one-node Trino 434: trino-peer, or the suite and
# flags that are given. ICEBLINK names a binary to use in place of a new build.
set -euo pipefail
cd -P "$(dirname "$0")/.."
. scripts/services.sh

[ -n "${ICEBLINK:-}" ] || go build -o "$work/iceblink" ./cmd/iceblink
start_postgres
# These are among the flags that Trino's manual recommends.
start_trino -Xms4G -XX:G1HeapRegionSize=32M -XX:PerMethodRecompilationCutoff=10000 -XX:PerBytecodeRecompilationCutoff=10000
cat >"$work/config.yaml" <<END
catalogs:
  - {name: lake, type: sql, uri: "$ICEBLINK_TEST_POSTGRES", warehouse: "$ICEBLINK_TEST_WAREHOUSE", writable: true}
trino:
  uri: $ICEBLINK_TEST_TRINO
  catalogs: {lake: iceberg}
END
"${ICEBLINK:-$work/iceblink}" bench --config "$work/config.yaml" --trino-views views "${@:-trino-peer}"
