# Most targets are one call of the command line. ARGS adds any option: make crawl SITE=beyazperde ARGS=--new-only

PYTHON_VERSION := $(shell cat .python-version)
UV := $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin
DERLEM := $(BIN)/derlem
# Three processes keep two cores busy, since many tests wait for a server or a browser.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal --quiet
READY := .venv/.ready
INSTALL := $(UV) pip install --python $(BIN)/python --constraints requirements.lock

# Values count only from make's own command line, since the environment has a LANG of its own.
# They reach derlem as typed: neither make nor the shell expands them.
given = $(if $(findstring command line,$(origin $1)),$(value $1))
quote = '$(subst ','\'',$1)'
argument = $(if $(call given,$1),$(call quote,$(call given,$1)),$2)
option = $(if $(call given,$1),$2 $(call argument,$1))
each = $(foreach word,$(call given,$1),$2 $(call quote,$(word)))
# FILE is one name, which may hold spaces, or else several names and patterns.
files = $(if $(shell test -e $(call argument,FILE,'') && echo one),$(call argument,FILE),\
	$(foreach word,$(call given,FILE),$(foreach file,$(or $(wildcard $(word)),$(word)),$(call quote,$(file)))))
trained = $(call argument,EXPORT,$(call argument,VERSION,v2.2)) $(call option,SOURCE,--source) $(call option,OUT,--out) $(call each,SET,--set)
unexport CRON KEEP MODEL SITE URL BASE_URL FILE SOURCE VERSION EXPORT CONFIG SET OUT RUN TOPIC $(if $(call given,LANG),LANG)
MAKEOVERRIDES :=
# uv installs no bytecode, so with this variable set, every command would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup install doctor demo test test-quick test-slow lint practice crawl import undo export annotate topics train evaluate score experiments rating recommend schedule serve bench lock

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-12s %s\n", $$1, $$2 }'

setup: $(READY) ## Build .venv from the lock file, and get Postgres and a browser

$(READY): pyproject.toml requirements.lock .python-version | $(UV)
	@$(BIN)/python --version 2>/dev/null | grep -qF ' $(PYTHON_VERSION).' || $(UV) venv --quiet --clear --python $(PYTHON_VERSION) .venv
	@$(INSTALL) --editable '.[dev]'
	@$(DERLEM) doctor --install >&2 || true
	@touch $@

# --target works where the system's Python is externally managed. A Python without pip may still have ensurepip.
.uv/bin/uv:
	@if python3 -m pip --version >/dev/null 2>&1; then python3 -m pip install --quiet --upgrade --target .uv uv; \
	else python3 -m venv --clear .uv && .uv/bin/pip install --quiet uv; fi \
	|| { echo "pip could not install uv: check the network, or install pip for python3, or uv itself" >&2; exit 1; }

install: | $(UV) ## Install the derlem command for this user, outside the checkout
	$(UV) tool install --force --compile-bytecode --reinstall-package derlem --python $(PYTHON_VERSION) --constraints requirements.lock .

doctor: setup ## Check Python, Postgres, the browser, torch's device and the disk
	@$(DERLEM) doctor $(ARGS)

demo: setup ## Crawl a practice site, export, train and score, on synthetic reviews
	@$(DERLEM) demo

# mypy uses one core, so the tests run beside it.
test: setup ## Run the checks, and every test but the slow scenarios
	@$(MAKE) --no-print-directory --jobs=2 lint test-quick

test-quick: setup ## Run every test but the slow scenarios, without the checks
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: setup ## Run the slow scenarios: the demo, killed workers, torchrun, the docs' shell blocks
	$(PYTEST) -m slow $(ARGS)

lint: setup ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

practice: setup ## Serve a practice site: [FILE=reviews.jsonl] [PORT=8800]
	@$(DERLEM) practice $(files) $(call option,PORT,--port) $(call option,LANG,--lang) $(ARGS)

crawl: setup ## Crawl: SITE=beyazperde or URL=... [SOURCE=] [LANG=] [BASE_URL=] [DELAY=] [MAX_PAGES=]
	@$(DERLEM) crawl $(call argument,SITE) $(call argument,URL) $(call option,SOURCE,--source) $(call option,LANG,--lang) $(call option,BASE_URL,--base-url) $(call option,DELAY,--delay) $(call option,MAX_PAGES,--max-pages) $(ARGS)

import: setup ## Import files: FILE=reviews.jsonl SOURCE= LANG= [RATING_MAX=]
	@$(DERLEM) import $(files) $(call option,SOURCE,--source) $(call option,LANG,--lang) $(call option,RATING_MAX,--rating-max) $(ARGS)

undo: setup ## Revert the last import: SOURCE=
	@$(DERLEM) undo $(call option,SOURCE,--source) $(ARGS)

export: setup ## Export a dataset version: [VERSION=v2.2] [SOURCE=] [OUT=] [SET=key=value]
	@$(DERLEM) export $(call argument,VERSION,v2.2) $(call each,SOURCE,--source) $(call option,OUT,--out) $(call each,SET,--set) $(ARGS)

annotate: setup ## Label reviews with topics: SOURCE=, EXPORT= or FILE= [TOPIC="price delivery"] [OUT=]
	@$(DERLEM) annotate $(call argument,EXPORT) $(files) $(call option,SOURCE,--source) $(call each,TOPIC,--topic) $(call option,OUT,--out) $(ARGS)

topics: setup ## Report what reviews talk about: SOURCE=, EXPORT= or FILE= [TOPIC="price delivery"] [OUT=topics.html]
	@$(DERLEM) topics $(call argument,EXPORT) $(files) $(call option,SOURCE,--source) $(call each,TOPIC,--topic) $(call option,OUT,--html) $(ARGS)

train: setup ## Train and score a generator: [EXPORT=v2.2] [SOURCE=] [CONFIG=thesis-8] [OUT=] [SET=key=value]
	@$(DERLEM) train $(trained) $(call option,CONFIG,--config) $(ARGS)

evaluate: setup ## Score a run, by default the newest: [RUN=] [CONFIG=max-bleu] [SET=key=value]
	@$(DERLEM) evaluate $(call argument,RUN) $(call option,CONFIG,--config) $(call each,SET,--set) $(ARGS)

score: setup ## Score any system's outputs: FILE="first.jsonl second.txt" [EXPORT=v2.2] [SOURCE=]
	@$(DERLEM) score $(call argument,EXPORT,$(call argument,VERSION,v2.2)) $(files) $(call option,SOURCE,--source) $(ARGS)

experiments: setup ## Run the thesis's eight experiments and the default: [SOURCE=] or EXPORT="A B C" [SEEDS=3] [SET=key=value]
	@$(DERLEM) experiments $(call each,EXPORT,) $(call option,SEEDS,--seeds) $(call option,SOURCE,--source) $(call option,OUT,--out) $(call each,SET,--set) $(ARGS)

rating: setup ## Train and score a rating model: [EXPORT=v2.2] [SOURCE=] [MODEL=forest] [OUT=]
	@$(DERLEM) rating train $(trained) $(call option,MODEL,--model) $(ARGS)

recommend: setup ## Train and score a recommender: [EXPORT=v2.2] [SOURCE=] [MODEL=lambdamart] [OUT=]
	@$(DERLEM) recommend train $(trained) $(call option,MODEL,--model) $(ARGS)

schedule: setup ## Schedule crawls: SOURCE=beyazperde CRON="0 3 * * *" [VERSION=v2.2] [CONFIG=default] [KEEP=5]
	@$(DERLEM) schedule add $(call argument,SOURCE) $(call option,CRON,--cron) $(call each,VERSION,--export) $(call option,CONFIG,--train) $(call option,KEEP,--keep) $(call option,BASE_URL,--base-url) $(call option,DELAY,--delay) $(ARGS)

serve: setup ## Run the dashboard, the scheduler and a worker: [PORT=8000]
	@$(DERLEM) serve $(call option,PORT,--port) $(ARGS)

bench: setup ## Time derlem beside its peers: [BENCH=crawling]
	$(INSTALL) --quiet --editable '.[bench]'
	for script in $(or $(BENCH),crawling crawling_hosts extraction importing cleaning_steps exporting generating language recommending annotating serving commands); do $(BIN)/python -m benchmarks.$$script $(ARGS) || exit 1; done

lock: | $(UV) ## Resolve the latest releases into requirements.lock
	$(UV) pip compile --quiet --universal --upgrade --all-extras --no-annotate --python-version $(PYTHON_VERSION) \
		--custom-compile-command 'make lock' --output-file requirements.lock pyproject.toml
