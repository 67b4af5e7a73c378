# Sourced by the scripts that test against real services. Programs are installed
# under .tools/, listen on loopback, and stop when the sourcing script ends.
# shellcheck shell=bash

tools=${ICEBLINK_TOOLS:-$PWD/.tools}
work=$(mktemp -d "${TMPDIR:-/tmp}/iceblink-services.XXXXXX")
chmod o+x "$work"
started=()
export AWS_EC2_METADATA_DISABLED=true

die() {
  echo "$0: $*" >&2
  exit 1
}

stop_services() {
  local status=$? log
  if [ -f "$work/postgres/postmaster.pid" ]; then
    postgres_tool pg_ctl -D "$work/postgres" -m immediate -w stop >/dev/null || true
  fi
  # Their data is about to go, so nothing needs a clean stop.
  if [ ${#started[@]} -gt 0 ]; then
    kill -KILL "${started[@]}" 2>/dev/null || true
    wait "${started[@]}" 2>/dev/null || true
  fi
  for log in "$work"/*.log; do
    if [ "$status" != 0 ] && [ -f "$log" ]; then
      echo "--- the end of ${log##*/}" >&2
      tail -n 10 "$log" | cut -c 1-300 >&2
    fi
  done
  rm -rf "$work"
}
trap stop_services EXIT
trap 'exit 130' INT TERM

# install NAME PACKAGE... puts conda-forge's packages in $tools/NAME, once.
install() {
  local prefix=$tools/$1
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  command -v micromamba >/dev/null ||
    die "micromamba is not on the PATH; it is needed to install $* from conda-forge"
  echo "installing $*"
  for _ in 1 2 3; do
    rm -rf "$prefix"
    if micromamba create -y -q -p "$prefix" -c conda-forge "$@" >"$work/install.log" 2>&1; then
      echo "$*" >"$prefix/.packages"
      rm "$work/install.log"
      return
    fi
  done
  die "could not install $*"
}

# take_port VARIABLE finds a port that nothing listens on. It stays below the range
# of outgoing connections, and so does the port 10000 higher, which SeaweedFS takes too.
next_port=$((11000 + RANDOM % 9000))
take_port() {
  while (: <"/dev/tcp/127.0.0.1/$((next_port))" || : <"/dev/tcp/127.0.0.1/$((next_port + 10000))") 2>/dev/null; do
    next_port=$((next_port + 1))
  done
  printf -v "$1" %d "$next_port"
  next_port=$((next_port + 1))
}

# await SECONDS WHAT COMMAND... repeats a command until it succeeds, while the newest service lives.
await() {
  local deadline=$((SECONDS + $1)) what=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    kill -0 "${started[${#started[@]} - 1]}" 2>/dev/null || die "$what exited"
    [ "$SECONDS" -lt "$deadline" ] || die "$what did not start in time"
    sleep 0.5
  done
}

# PostgreSQL refuses to run as root.
postgres_tool() {
  local as=()
  [ "$(id -u)" != 0 ] || as=(runuser -u nobody --)
  (cd / && ${as[@]+"${as[@]}"} "$postgres_bin/$1" "${@:2}")
}

# start_postgres uses Debian's server if there is one, and else conda-forge's.
start_postgres() {
  local initdb
  postgres_bin=
  for initdb in /usr/lib/postgresql/*/bin/initdb; do
    [ ! -x "$initdb" ] || postgres_bin=${initdb%/*}
  done
  if [ -z "$postgres_bin" ]; then
    install postgres postgresql
    postgres_bin=$tools/postgres/bin
  fi
  take_port postgres_port
  mkdir "$work/postgres"
  touch "$work/postgres.log"
  [ "$(id -u)" != 0 ] || chown nobody "$work/postgres" "$work/postgres.log"
  postgres_tool initdb -D "$work/postgres" -U iceblink -A trust -E UTF8 --no-locale --no-sync >/dev/null
  postgres_tool pg_ctl -D "$work/postgres" -l "$work/postgres.log" -w -t 300 start >/dev/null \
    -o "-c listen_addresses=127.0.0.1 -c port=$postgres_port -c unix_socket_directories= -c fsync=off -c max_connections=200"
  export ICEBLINK_TEST_POSTGRES="postgres://iceblink@127.0.0.1:$postgres_port/postgres?sslmode=disable"
}

# start_trino [JAVA_FLAG...] starts one node, whose catalog iceberg is the catalog lake in start_postgres's database.
start_trino() {
  local port home=$tools/trino/opt/trino-server
  install trino trino-server=434
  take_port port
  mkdir -p "$work"/trino/{catalog,plugin,warehouse,views}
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
  # A JDBC catalog cannot hold materialized views.
  cat >"$work/trino/catalog/views.properties" <<END
connector.name=iceberg
iceberg.catalog.type=TESTING_FILE_METASTORE
hive.metastore.catalog.dir=file://$work/trino/views
END
  (cd "$work/trino" && exec "$tools/trino/bin/java" -Xmx4G -XX:+UseG1GC "$@" -XX:ReservedCodeCacheSize=512M \
    -XX:+ExitOnOutOfMemoryError -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Duser.timezone=UTC \
    -Djava.net.preferIPv4Stack=true -Dcom.amazonaws.sdk.disableEc2Metadata=true \
    -Dconfig=config.properties -cp "$home/lib/*" io.trino.server.TrinoServer) >"$work/trino.log" 2>&1 </dev/null &
  started+=($!)
  await 600 Trino grep -q 'SERVER STARTED' "$work/trino.log"
  export ICEBLINK_TEST_TRINO=http://iceblink@127.0.0.1:$port ICEBLINK_TEST_WAREHOUSE=file://$work/trino/warehouse
}

# run_tests PREFIX [FLAG...] runs the Go tests whose names start with PREFIX, wherever they are.
run_tests() {
  local prefix=$1 packages
  shift
  packages=$(go list -f '{{range .TestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .XTestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}' ./... |
    while IFS= read -r file; do
      if [ -n "$file" ] && grep -q "^func $prefix" "$file"; then echo ".${file#"$PWD"}"; fi
    done | xargs -n 1 dirname | sort -u)
  # shellcheck disable=SC2086 # One package to a word.
  go test $packages -count 1 -timeout 20m -run "^$prefix" "$@"
}
