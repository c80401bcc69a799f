# Needs only make and Python 3.11 or later. Everything else is installed into .venv and .tools.

PYTHON ?= python3
PYTEST_ARGS ?=
# The releases to which `make bench` holds our start-up, and our `check`.
RELEASED = 7321a37
PREVIOUS = 6858250

# For `make image`, which builds $(IMAGE)/$(FUNCTION):$(TAG). FUNCTION is all, pipeline, or a function's name.
FUNCTION = all
IMAGE = localhost/krmkit
TAG = local
ENGINE := $(shell command -v docker || command -v podman)
BASE_IMAGE ?=
BUILD_FLAGS ?=

BIN := .venv/bin
VENV := .venv/.installed
CONTROLLERS := $(addprefix .tools/bin/,source-controller kustomize-controller helm-controller cluster-api cert-manager)
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
# Tests start krmkit hundreds of times, and should not compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench help demo test live lint golden setup image catalog schemas

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1 /p' Makefile | while read -r name text; do printf 'make %-7s %s\n' "$$name" "$$text"; done

demo: .tools/.installed-demo ## Render examples/quickstart through real kustomize
	SOPS_AGE_KEY_FILE="$(CURDIR)/examples/quickstart/throwaway-age-key.txt" \
		kustomize build --enable-alpha-plugins --enable-exec examples/quickstart

test: setup lint ## Run the linters and the tests; PYTEST_ARGS goes to pytest
	$(BIN)/pytest -n 2 --dist loadgroup $(PYTEST_ARGS)

live: setup $(CONTROLLERS) ## Run the tests that need Flux, Cluster API and cert-manager, after compiling those
	$(BIN)/pytest tests/live $(PYTEST_ARGS)

lint: .tools/.installed-lint ## Check style, formatting, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy scripts benchmarks
	$(BIN)/lint-imports --no-logo
	gofmt -d tests/go
	@# Without the Go modules, go vet is skipped, as their tests are. In CI that fails.
	if go -C tests/go mod download; then go -C tests/go vet -trimpath ./...; else echo "skipped: go vet"; test -z "$$CI"; fi

# It times an ordinary install: the development one has no compiled bytecode, and more to import.
bench: setup ## Time krmkit beside kyaml, sops and kustomize; needs KRMKIT_UPSTREAM; BENCH_ARGS picks cases
	$(BIN)/python -m venv .tools/bench
	.tools/bench/bin/pip install --quiet --disable-pip-version-check -c requirements-dev.txt .
	for commit in $(RELEASED) $(PREVIOUS); do \
		$(BIN)/python -m venv .tools/bench-$$commit && .tools/bench-$$commit/bin/pip install --quiet \
			--disable-pip-version-check -c requirements-dev.txt "git+file://$(CURDIR)@$$commit" || exit; \
	done
	KRMKIT_RELEASED="$(CURDIR)/.tools/bench-$(RELEASED)/bin/krmkit" KRMKIT_PREVIOUS="$(CURDIR)/.tools/bench-$(PREVIOUS)/bin/krmkit" \
		PATH="$(CURDIR)/.tools/bench/bin:$$PATH" $(BIN)/python -m benchmarks $(BENCH_ARGS)

# One process: under xdist, workers can overwrite each other's snapshots and miss unused ones.
golden: setup catalog ## Rewrite the catalog, the golden files and the examples' expected output
	$(BIN)/pytest --golden-only --snapshot-update $(PYTEST_ARGS)

catalog: $(VENV) ## Rewrite the catalog's metadata and schemas, and the rule pages
	$(BIN)/python scripts/generate_catalog.py

schemas: setup ## Derive the schemas of Kubernetes' own kinds from the pinned kube-apiserver
	$(BIN)/python scripts/derive_schemas.py

image: .tools/.installed-image ## Build a container image with docker or podman; see docs/containers.md
	@test -n "$(ENGINE)" || { echo "make image needs docker or podman on PATH, or ENGINE=PROGRAM" >&2; exit 1; }
	$(ENGINE) build --file Dockerfile.fn --tag $(IMAGE)/$(FUNCTION):$(TAG) --build-arg FUNCTION=$(FUNCTION) \
		$(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) $(BUILD_FLAGS) .

setup: .tools/.installed-test ## Install the pinned packages and tools

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "krmkit needs Python 3.11 or later, but $(PYTHON) gives: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.13" >&2; exit 1; }
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

$(VENV): requirements-dev.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements-dev.txt
	$(BIN)/python -m pip install --disable-pip-version-check --quiet --no-build-isolation -e .
	@touch $@

.tools/.installed-%: scripts/install_tools.py | $(VENV)
	$(BIN)/python scripts/install_tools.py $*
	@touch $@

# Unoptimised, which compiles sooner. Go fetches the newer toolchain that Flux's controllers need.
.tools/bin/%-controller: PACKAGE = github.com/fluxcd/$(@F)
.tools/bin/cluster-api: PACKAGE = sigs.k8s.io/cluster-api/core
.tools/bin/cert-manager: PACKAGE = ./cert-manager
$(CONTROLLERS): tests/go/controllers/go.mod tests/go/controllers/cert-manager/main.go | setup
	GOTOOLCHAIN=auto CGO_ENABLED=0 GOGC=400 go -C tests/go/controllers build -trimpath -buildvcs=false \
		-gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o "$(CURDIR)/$@" $(PACKAGE)
	@touch $@
