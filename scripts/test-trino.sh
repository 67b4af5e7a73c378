#!/usr/bin/env bash
# Runs the tests named TestTrino* against a one-node Trino 434, whose Iceberg
# catalog is in PostgreSQL. Arguments go to `go test`.
set -euo pipefail
cd -P "$(dirname "$0")/.."
. scripts/services.sh

install trino trino-server=434

start_trino() {
  local port home=$tools/trino/opt/trino-server
  take_port port
  mkdir -p "$work"/trino/{catalog,plugin,warehouse}
  # One plugin of the 47 starts much sooner.
  ln -s "$home/plugin/iceberg" "$work/trino/plugin/iceberg"
  cat >"$work/trino/config.properties" <<END
coordinator=true
node-scheduler.include-coordinator=true
node.environment=test
node.id=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port=$port
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:$port
web-ui.enabled=false
tracing.enabled=false
plugin.dir=$work/trino/plugin
catalog.config-dir=$work/trino/catalog
END
  cat >"$work/trino/catalog/iceberg.properties" <<END
connector.name=iceberg
iceberg.catalog.type=jdbc
iceberg.jdbc-catalog.catalog-name=lake
iceberg.jdbc-catalog.driver-class=org.postgresql.Driver
iceberg.jdbc-catalog.connection-url=jdbc:postgresql://127.0.0.1:$postgres_port/postgres
iceberg.jdbc-catalog.connection-user=iceblink
iceberg.jdbc-catalog.connection-password=unused
iceberg.jdbc-catalog.default-warehouse-dir=file://$work/trino/warehouse
END
  # The tests are short, so the optimising compiler would cost more than it saves.
  (cd "$work/trino" && exec "$tools/trino/bin/java" -Xmx4G -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512M \
    -XX:+ExitOnOutOfMemoryError -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Duser.timezone=UTC \
    -Djava.net.preferIPv4Stack=true -Dcom.amazonaws.sdk.disableEc2Metadata=true \
    -Dconfig=config.properties -cp "$home/lib/*" io.trino.server.TrinoServer) >"$work/trino.log" 2>&1 </dev/null &
  started+=($!)
  await 600 Trino grep -q 'SERVER STARTED' "$work/trino.log"
  export ICEBLINK_TEST_TRINO=http://iceblink@127.0.0.1:$port ICEBLINK_TEST_WAREHOUSE=file://$work/trino/warehouse
}

start_postgres
start_trino
run_tests TestTrino "$@"
