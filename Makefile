PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest -q -n 2 --dist loadfile

.PHONY: app demo test test-newest test-lowest install-newest install-lowest

app: .venv/installed
	$(BIN)/python transformer4sr.py mode=app

demo: .venv/installed
	$(BIN)/python transformer4sr.py mode=infer

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST) $(TESTS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# The wheel as a user gets it, with the newest libraries or the lowest declared ones. TESTS narrows the run.
#   make test-newest PYTHON=python3.14
#   make test-lowest PYTHON=python3.10 TESTS=tests/test_command.py
test-newest test-lowest: test-%: install-%
	cd build/$* && env -u PYTHONPATH OMP_NUM_THREADS=1 venv/bin/$(PYTEST) $(TESTS)

install-newest install-lowest: install-%:
	.ci/install-wheel $(PYTHON) $*
