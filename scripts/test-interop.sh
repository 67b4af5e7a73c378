#!/usr/bin/env bash
# Runs the tests named TestInterop* against SeaweedFS (S3 and an Iceberg REST
# catalog), PostgreSQL and Python's clients. Arguments go to `go test`.
set -euo pipefail
cd -P "$(dirname "$0")/.."
. scripts/services.sh

install interop seaweedfs=4.18 pyiceberg=0.11 pyarrow libarrow-flight sqlalchemy psycopg2
weed=$tools/interop/bin/weed

start_seaweedfs() {
  local master volume filer s3 rest
  for name in master volume filer s3 rest; do take_port "$name"; done
  mkdir "$work/weed"
  echo '{"identities": [{"name": "test", "credentials": [{"accessKey": "example-id", "secretKey": "example-secret"}],
    "actions": ["Admin", "Read", "Write", "List", "Tagging"]}]}' >"$work/s3.json"
  "$weed" server -dir="$work/weed" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.port="$master" -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=256 \
    -volume.port="$volume" -volume.max=100 -volume.minFreeSpace=0 -filer -filer.port="$filer" -filer.localSocket="$work/filer.sock" \
    -s3 -s3.port="$s3" -s3.port.iceberg="$rest" -s3.config="$work/s3.json" -s3.localSocket="$work/s3.sock" \
    >"$work/seaweedfs.log" 2>&1 &
  started+=($!)
  await 180 SeaweedFS eval "(: </dev/tcp/127.0.0.1/$s3 && : </dev/tcp/127.0.0.1/$rest)"
  printf '%s\n' 's3.bucket.create -name lake' 's3tables.bucket -create -name warehouse -account 000000000000' |
    "$weed" shell -master="127.0.0.1:$master" -filer="127.0.0.1:$filer" >>"$work/seaweedfs.log" 2>&1
  export ICEBLINK_TEST_S3=http://127.0.0.1:$s3 ICEBLINK_TEST_REST=http://127.0.0.1:$rest
}

start_postgres
start_seaweedfs
export ICEBLINK_TEST_PYTHON=$tools/interop/bin/python
run_tests TestInterop "$@"
