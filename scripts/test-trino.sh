#!/usr/bin/env bash
# Runs the tests named TestTrino* against a one-node Trino 434, whose Iceberg
# catalog is in PostgreSQL. Arguments go to `go test`.
set -euo pipefail
cd -P "$(dirname "$0")/.."
. scripts/services.sh

start_postgres
# The tests are short, so the optimising compiler would cost more than it saves.
start_trino -XX:TieredStopAtLevel=1
run_tests TestTrino "$@"
