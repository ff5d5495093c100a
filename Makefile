VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
# PKG and TESTFLAGS narrow "make test": make test PKG=./db/... TESTFLAGS='-run Migrate'
PKG ?= ./...
BENCH ?= .
FAULTS ?= 100
SEED ?= 1
# The release that is being prepared.
RELEASE ?= v0.1.0

LINTER := bin/tools/golangci-lint
SQLC := bin/tools/sqlc
TEMPL := bin/tools/templ

# Go knows best what is out of date, so the two programs are phony too.
.PHONY: help run build test lint generate screenshots faults bench bench-go dist release-fixtures clean bin/berth bin/berth-agent

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

# Without an installed Postgres the demo tries a download, so set-up may fail.
run: bin/berth ## Build the portal and start the demo
	@tools/setup postgres || true
	@exec bin/berth demo

build: bin/berth bin/berth-agent ## Build bin/berth and bin/berth-agent

bin/berth:
	CGO_ENABLED=0 go build -ldflags "$(LDFLAGS)" -o $@ ./cmd/berth

bin/berth-agent:
	@tools/setup cc
	CGO_ENABLED=1 go build -ldflags "$(LDFLAGS)" -o $@ ./cmd/berth-agent

test: ## Set up what the tests need, and run them with the race detector
	@PKG="$(PKG)" tools/test $(TESTFLAGS)

lint: $(LINTER) $(SQLC) $(TEMPL) ## Check format, vet, lint, generated code and go.mod
	@tools/setup cc
	@unformatted=$$(gofmt -l $$(go list -e -f '{{.Dir}}/*.go' ./...)) && test -z "$$unformatted" || \
		{ printf 'Run gofmt -w on:\n%s\n' "$$unformatted"; exit 1; }
	go vet ./...
	$(LINTER) run --allow-parallel-runners ./...
	$(SQLC) diff -f db/sqlc.yaml
	$(TEMPL) generate -check -path views
	go mod tidy -diff

generate: $(SQLC) $(TEMPL) ## Regenerate code from queries and templates, and docs/reference from the code
	$(SQLC) generate -f db/sqlc.yaml
	$(TEMPL) generate -path views
	@tools/setup cc
	BERTH_TEST_WRITE_REFERENCE=1 go test -count=1 -run '^TestReference' ./internal/app/server ./internal/app/cli ./cmd/berth-agent

screenshots: ## Renew the pictures in docs/images, from the demo
	@tools/setup postgres browser
	CI=true BERTH_SCREENSHOTS="$(CURDIR)/docs/images" go test -count=1 -run '^TestScreenshotsForTheDocs$$' ./e2e

faults: ## Run the fault test's long form; FAULTS and SEED vary it
	@tools/setup postgres
	go test ./e2e/faults -run Portals/NothingIsLost -v -count 1 -timeout 1h -faults $(FAULTS) -seed $(SEED)

bench: ## Measure a portal at 1,000 and 10,000 GPUs; LOADFLAGS go to e2e/load
	@tools/setup postgres
	go run ./e2e/load -gpus 1000 $(LOADFLAGS)
	go run ./e2e/load -gpus 10000 $(LOADFLAGS)

# One package at a time, so that benchmarks do not disturb each other.
bench-go: ## Run the Go benchmarks; BENCH is a pattern that picks some
	@tools/setup postgres cc
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchmem -timeout 1h $(PKG)

dist: ## Make the release archives and their checksums in dist/
	@tools/dist "$(VERSION)"

release-fixtures: ## Record RELEASE's database, API, commands and migrations, to which tests hold later ones
	@! git rev-parse -q --verify "refs/tags/$(RELEASE)" >/dev/null || { echo "$(RELEASE) is tagged, so its fixtures stand: name the next in RELEASE."; exit 1; }
	@tools/setup postgres cc
	CI=true BERTH_TEST_RECORD_RELEASE="$(RELEASE)" go test -count=1 -run '^TestReleased' \
		./internal/released ./internal/app/cli ./cmd/berth-agent ./handlers/api ./web

clean: ## Remove what the build made; data is left alone
	rm -rf bin dist e2e/node_modules

$(LINTER): SOURCE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(SQLC): SOURCE := github.com/sqlc-dev/sqlc/cmd/sqlc
$(TEMPL): SOURCE := github.com/a-h/templ/cmd/templ
$(LINTER) $(SQLC) $(TEMPL): tools/go.mod tools/go.sum
	@echo "Building $(@F); the first time takes some minutes."
	CGO_ENABLED=0 go -C tools build -o ../$@ $(SOURCE)
