PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
READY := .venv/.ready
CONSTRAINTS := -c constraints/numerical.txt -c constraints/plotting.txt -c constraints/mujoco.txt

.PHONY: repro smoke test lint lab check verify docs bench lock test-oldest

repro: $(READY)  ## Bring every stage up to date
	dvc repro

smoke: $(READY)  ## Run every stage but the baselines at a reduced size, in a copy. DIRECTORY=<new path> keeps it
	python -m study.smoke $(if $(DIRECTORY),"$(DIRECTORY)")

test: $(READY)
	pytest -n 2 --dist worksteal

test-oldest: $(READY)  ## The tests, or those in TESTS, on the oldest versions that pyproject.toml allows
	uv venv --quiet --clear --python .venv/bin/python .venv/oldest
	uv pip install --quiet --python .venv/oldest --resolution lowest-direct --all-extras \
		--compile-bytecode -r pyproject.toml -e .
	PATH="$(CURDIR)/.venv/oldest/bin:$$PATH" .venv/oldest/bin/pytest $(TESTS)

lint: $(READY)
	ruff check .
	ruff format --check .
	mypy
	lint-imports

lab: $(READY)
	jupyter lab notebooks/00_tour.ipynb --ServerApp.root_dir=.

check: $(READY)  ## Fail if a stage is stale
	python -m rewardlab.pipeline check

verify: $(READY)  ## Keep the frozen results after an edit, if recomputed trials match them
	python -m rewardlab.pipeline verify $(STAGES)

docs: $(READY)  ## Build the manual in site/html/. A warning is an error
	uv pip install --quiet --python .venv/bin/python -c requirements.lock -e ".[docs]"
	sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site/html

bench: $(READY)  ## REFERENCE=<path of the author's binary> times that too. The parts dqn and sac need PyTorch
	$(if $(filter dqn sac,$(or $(PARTS),dqn)),uv pip install --quiet --python .venv/bin/python -c requirements.lock -e ".[dqn]")
	python benchmarks/run.py $(if $(REFERENCE),--reference "$(REFERENCE)") --jobs $(or $(JOBS),1) $(PARTS)

lock: | .venv/bin/uv  ## Pin the dependencies again, at the versions in constraints/
	.venv/bin/uv pip compile pyproject.toml --extra dev --universal --python-version 3.15 $(CONSTRAINTS) \
		--no-header --no-annotate --quiet -o requirements.lock

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv

# The constraints make this fail if requirements.lock disagrees with them.
$(READY): requirements.lock pyproject.toml $(wildcard constraints/*.txt) | .venv/bin/uv
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python $(CONSTRAINTS) \
		-r requirements.lock -e .
	touch $@
