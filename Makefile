PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lowest check bench soak vendors docs

run: .venv/.run  ## Start the receiver and the TUI; pass options as ARGS="--port 9000"
	@$(BIN)/hookwell $(ARGS)

demo: .venv/.run  ## Try Hookwell on sample traffic
	@$(BIN)/hookwell demo

test: .venv/.test  ## Run the tests
	$(BIN)/pytest -n 2 $(ARGS)

lowest: .lowest/.test  ## Run the tests on the oldest dependencies that we allow
	.lowest/bin/pytest -n 2 $(ARGS)

check: .venv/.lint  ## Lint, check types and check the import contracts
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/.test .bench/bin/fasthook  ## Measure speed; needs wrk. Pick parts as ARGS="ingest tui"
	$(BIN)/python -m tests.benchmarks $(ARGS)

soak: .venv/.test  ## The long forms of the crash and property tests
	HOOKWELL_SOAK=1 $(BIN)/pytest tests/abuse

vendors: .venv/.vendors  ## Test against the vendors' libraries and servers; needs npm
	$(BIN)/pytest -rs tests/vendors/libraries.py tests/vendors/servers.py $(ARGS)

docs: .venv/.run  ## Redraw the README's picture and rewrite the generated reference
	$(BIN)/python docs/generate.py

.venv/.run: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.test: .venv/.run
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@

.venv/.lint: .venv/.test
	$(BIN)/pip install --quiet --editable '.[lint]'
	@touch $@

.venv/.vendors: .venv/.test tests/vendors/package.json
	$(BIN)/pip install --quiet --editable '.[vendors]'
	npm install --silent --ignore-scripts --no-package-lock --prefix tests/vendors
	@touch $@

.lowest/.test: pyproject.toml
	$(PYTHON) -m venv --clear .lowest
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .lowest/pins.txt
	.lowest/bin/pip install --quiet --constraint .lowest/pins.txt --editable '.[test]'
	@touch $@

.bench/bin/fasthook:
	$(PYTHON) -m venv .bench
	.bench/bin/pip install --quiet fasthook==2.0.0
