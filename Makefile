LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# No test may look for a cloud's metadata service.
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build test lint test-interop dist

build:
	go build ./cmd/iceblink

test:
	go test ./...

lint: $(LINT)
	go vet ./...
	$(LINT) run

test-interop:
	scripts/test-interop.sh

dist:
	scripts/dist.sh

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
