PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The first release that we run on, the last 1.x and the first 2.x.
OLDER := 1.27.4 1.40.0 2.0.0
EVERY_ADK = $(shell grep -rl --include='test_*.py' mark.every_adk tests)
MAIN_JOB := runner/test_pyramid targets/test_mocks targets/test_replay targets/test_planted_leaks adk/test_stock_parity adk/test_adk_web
# pip takes minutes for each of the tests' environments.
UV_INSTALL := $(BIN)/uv pip install --quiet --editable . --python
# uv compiles nothing, so without bytecode each `adk` would take half a minute to start.
export PYTHONDONTWRITEBYTECODE :=

.PHONY: demo docs test test-quick test-older test-live lint benchmarks environments

demo: .venv/.installed
	$(BIN)/adk-edd demo

test: .venv/.dev .venv-stock/.installed
	$(BIN)/pytest -n 2 --dist worksteal

# The quick tests take under two minutes, so they leave out the folders and files that are slow.
QUICK := analysis api checks migrations runner suite support
SLOW := checks/test_semantic_checks checks/test_real_conversations checks/test_judge_exam checks/test_twins \
	runner/test_resume runner/test_misspelled_names suite/test_folders_and_stray_keys suite/test_public_files

test-quick: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(QUICK:%=tests/%) $(SLOW:%=--ignore tests/%.py)

# So that CI stays under 20 minutes, only the oldest also runs the tests of served agents and stored conversations.
test-older: test-adk-$(firstword $(OLDER)) $(addprefix main-job-on-,$(wordlist 2,99,$(OLDER)))

environments: .venv-stock/.installed $(OLDER:%=.venv-adk-%/.installed)

# Any release: make test-adk-2.5.0.
test-adk-%: .venv-adk-%/.installed
	.venv-adk-$*/bin/pytest -n 2 --dist worksteal -m every_adk $(EVERY_ADK)

main-job-on-%: .venv-adk-%/.installed
	.venv-adk-$*/bin/pytest -n 2 --dist worksteal -m every_adk $(MAIN_JOB:%=tests/%.py)

# Refused while the Makefile is read, so that nothing is installed first.
ifneq ($(filter test-live,$(MAKECMDGOALS)),)
ifeq ($(strip $(MODEL)),)
$(error test-live needs a model: make test-live MODEL=NAME, or MODEL=NAME@URL for an OpenAI-compatible server)
endif
endif

test-live: .venv/.dev
	MODEL='$(MODEL)' $(BIN)/pytest tests/live -s

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/generate_reference.py
	$(BIN)/lint-imports

# Rewrites the reference pages that come from the code, and docs/suite.schema.json.
docs: .venv/.dev
	$(BIN)/python docs/generate_reference.py

benchmarks: .venv/.dev .venv-stock/.installed .venv-plain/.installed
	.venv-stock/bin/python $(PIP_INSTALL) pydantic-evals
	.venv-plain/bin/python benchmarks/speed.py
	$(BIN)/python benchmarks/meaning.py
	$(BIN)/python benchmarks/conversations.py
	$(BIN)/python benchmarks/generation.py
	$(BIN)/python benchmarks/rules.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/causes.py
	$(BIN)/python benchmarks/score.py
	$(BIN)/python benchmarks/triage.py
	$(BIN)/python benchmarks/mutation.py
	$(BIN)/python benchmarks/improvement.py

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP_INSTALL) uv
	$(UV_INSTALL) .venv --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

# The stock `adk eval` needs google-adk[eval]. It lives apart, so the tests prove that we don't need it.
# The tests of Claude and GPT-5 as judges use its LiteLLM, and Anthropic's client.
.venv-stock/.installed: .venv/.dev
	$(PYTHON) -m venv .venv-stock
	$(UV_INSTALL) .venv-stock --constraint constraints.txt 'google-adk[a2a,eval]' 'anthropic[vertex]'
	touch $@

# Speed is measured on what a user installs: where nltk finds the tests' SciPy, it imports that too.
.venv-plain/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-plain
	.venv-plain/bin/python $(PIP_INSTALL) --editable .
	touch $@

.PRECIOUS: .venv-adk-%/.installed
.venv-adk-%/.installed: .venv/.dev
	$(PYTHON) -m venv --without-pip $(@D) $(@D)-stock
	$(UV_INSTALL) $(@D) 'google-adk[a2a,mcp]==$*' hypothesis playwright pytest-xdist 'sqlalchemy[asyncio]' opentelemetry-exporter-otlp-proto-common google-cloud-storage
	$(UV_INSTALL) $(@D)-stock 'google-adk[a2a,eval]==$*'
	touch $@
