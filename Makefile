# build, demo, test and bench need only Go. CONTRIBUTING.md says what the others install.

GO ?= go
MODULES := . bench integration

.PHONY: build dist api demo test test-integration test-engines test-bench fuzz soak bench bench-peers lint tidy clean

build:
	$(GO) build -o bin/tsctl ./cmd/tsctl

dist:
	GO=$(GO) scripts/dist.sh

demo: build
	examples/demo.sh

# make lint does the vetting.
test:
	$(GO) test -vet=off ./...

test-integration:
	cd integration && ../scripts/with-servers.sh s3 kafka postgres -- $(GO) test -vet=off -count=1 -timeout 25m ./...

# One package at a time: each runs a cluster of its own.
test-engines:
	cd integration && ../scripts/with-servers.sh s3 kafka -- $(GO) test -vet=off -tags engines -count=1 -p 1 -timeout 25m -v ./engines/...

test-bench:
	cd bench && $(GO) test -vet=off .

# Each target for FUZZTIME (30s); FUZZ picks some by package or name.
fuzz:
	GO=$(GO) scripts/fuzz.sh '$(FUZZ)'

# Simulated histories, from the seed SEED on.
SEED ?= 1
HISTORIES ?= 10000
soak:
	$(GO) test -vet=off -count=1 -timeout 0 -v ./internal/engine/simulation -seed $(SEED) -histories $(HISTORIES)

bench:
	cd bench && $(GO) run . $(ARGS)

bench-peers:
	cd bench && $(GO) run . -peers $(ARGS)

# The tests of what a release promises; ARGS=-record adds what is new to the baselines.
api:
	$(GO) test -vet=off -count=1 ./internal/compat ./cmd/tsctl ./service -run 'Promised|Reference|Stored' $(ARGS)

lint:
	scripts/lint.sh $(MODULES)

tidy:
	for module in $(MODULES); do (cd $$module && $(GO) mod tidy) || exit 1; done

clean:
	rm -rf bin dist
