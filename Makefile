PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install setup installs demo quick test torture e2e fuzz lint format generated train lock bench

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock -e ".[dev,apprise,code,deep]"
	touch $@

# Installs the program for this user, apart from the checkout, and sets it up. ARGS=--yes asks nothing.
UV := $(or $(shell command -v uv),build/uv/bin/uv)
setup: $(UV)
	$(UV) tool install --quiet --python $(PYTHON) --constraints requirements.lock \
		--reinstall-package total-recall .
	@command -v total-recall >/dev/null || echo "Add $$($(UV) tool dir --bin) to your PATH, to type total-recall."
	@"$$($(UV) tool dir --bin)/total-recall" setup $(ARGS)

build/uv/bin/uv:
	$(PYTHON) -m venv build/uv
	build/uv/bin/python -m pip install --quiet --disable-pip-version-check uv

demo: install
	$(BIN)/total-recall demo

# The core of memory and the promises, in under a minute on two cores.
quick: install
	$(BIN)/pytest -q -n auto tests/unit tests/contract tests/memory tests/context tests/agents

test: install
	$(BIN)/pytest -q -n auto

# Every fault at every point, over 1,000 kills, and a long crowd of writers. See CONTRIBUTING.md.
SEED ?= 1
torture: install
	TOTAL_RECALL_TEST_TORTURE=1 TOTAL_RECALL_TEST_SEED=$(SEED) \
		$(BIN)/pytest -q -n auto tests/resilience/test_crashes.py tests/resilience/test_concurrency.py $(ARGS)

# The real agents against a fake model. Needs Linux, root and Node.js 24; see docs/reference/tested.md.
e2e:
	tests/e2e/run $(ARGS)

# Each group of parsers in turn, for FUZZ_SECONDS of CPU. Finds are saved in build/fuzz.
FUZZ_SECONDS ?= 120
FUZZ_GROUPS ?= notes nodes settings transcripts stores records times privacy files
fuzz: install
	test -d build/atheris || $(BIN)/python -m pip install --quiet --target build/atheris atheris
	found=0; for group in $(FUZZ_GROUPS); do \
		PYTHONPATH=build/atheris:tests $(BIN)/python tests/support/fuzz.py $$group $(FUZZ_SECONDS) build/fuzz || found=1; \
	done; exit $$found

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

# Installs the last commit in four ways on each Python, and runs the demo. Needs uv.
installs:
	tests/installs $(or $(PYTHONS),$(PYTHON))

# The files that are written from the code. A test fails when one is out of date.
generated: install
	PYTHONPATH=tests $(BIN)/python tests/support/generated.py

# The classifier's weights, from the examples in training/. ARGS=--check cross-validates instead.
train: install
	$(BIN)/python -m training.train $(ARGS)

lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.lock

# Set TOTAL_RECALL_DATA to the folder of the public data sets; see docs/reference/benchmarks.md.
# ONLY=growth, with a million messages, and ONLY=year are long runs of their own.
# From a wheel, because an editable install slows bare Python and so flatters every ratio.
bench:
	rm -rf build
	$(PYTHON) -m venv build/bench
	build/bench/bin/python -m pip install --quiet -c requirements.lock ".[code,deep]"
	cp -r benchmarks build/bench/
	cd build/bench && bin/python -m benchmarks$(if $(ONLY),.$(ONLY))
