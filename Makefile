PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
SUBPACKAGES := cli distill documents engine evals graph jobs labels learning models nodes probing reports retrieval rules state store tasks web

.PHONY: demo quick test lint studio

demo: .venv/.base
	$(BIN)/macgraph demo

# Only files with the marker are collected, because others take many seconds to import.
quick: .venv/.dev
	$(BIN)/pytest --numprocesses $(WORKERS) -m quick $$(grep -rl --include='test_*.py' pytest.mark.quick tests | sort)

# One thread a worker: with more threads than cores, PyTorch's wait on each other and training crawls.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile

studio: .venv/.dev
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true $(BIN)/langgraph dev --no-reload $(STUDIO_FLAGS)

# mypy and import-linter cannot follow pyproject.toml's mapping of folders to packages, so they get a tree of links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree/macgraph
	ln -s $(addprefix ../../../,$(wildcard api/*.py) $(SUBPACKAGES)) build/tree/macgraph
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache --package macgraph
	cd build/tree && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

.venv/.base: pyproject.toml constraints.txt models/embedded/matrix_product.c
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.base
	$(PIP) --editable '.[dev,bench,distill,postgres,presidio,scale,studio]'
	touch $@
