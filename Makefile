LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint
PACKAGES := web/node_modules/.package-lock.json

# No test may look for a cloud's metadata service.
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build test test-race test-long fuzz vuln lint test-interop test-trino dist web lint-web test-web

build:
	go build ./cmd/iceblink

test:
	go test ./...

# The first run compiles every dependency again, which takes about as long as the first build.
test-race:
	go test -race -timeout 1h ./refresh ./scheduler/... ./internal/query ./api/... ./catalog ./internal/server ./internal/engine/duckdb

test-long:
	go test ./cmd/iceblink -timeout 0 -run 'Crashes|StatedLimits' -crashes 200 -limits
	go test ./refresh -timeout 0 -run EachStorage -time-outs
	go test ./refresh -timeout 0 -run EveryAnswer -soak 20m -v

FUZZ_TIME := 1m
fuzz:
	go test ./internal/plan/syntax -run - -fuzz FuzzLexer -fuzztime $(FUZZ_TIME)
	go test ./internal/query -run - -fuzz FuzzCommands -fuzztime $(FUZZ_TIME)
	go test ./internal/query -run - -fuzz FuzzHints -fuzztime $(FUZZ_TIME)
	go test ./internal/query -run - -fuzz FuzzOptions -fuzztime $(FUZZ_TIME)
	go test ./rewrite -run - -fuzz FuzzBinder -fuzztime $(FUZZ_TIME)

# VULNDB may name a copy of the database, as file:///path/to/vulndb/data/osv.
vuln: build
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 $(if $(VULNDB),-db $(VULNDB)) -mode binary iceblink

lint: $(LINT)
	go vet ./...
	$(LINT) run

test-interop:
	scripts/test-interop.sh

test-trino:
	scripts/test-trino.sh

dist:
	scripts/dist.sh

# Rebuilds web/dist, which is committed.
web: $(PACKAGES)
	cd web && npm run build

lint-web: $(PACKAGES)
	cd web && npm run lint && npm run build -- --outDir ../.tools/web-dist --emptyOutDir
	@diff -rq web/dist .tools/web-dist || { echo "web/dist is out of date: run make web, and commit it."; exit 1; }

test-web: build $(PACKAGES)
	cd web && npm test

$(PACKAGES): web/package-lock.json
	cd web && npm ci --include=dev --ignore-scripts

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
