PYTHON ?= python$(shell cat .python-version)

.PHONY: demo test lint pytest

demo: .venv/installed
	.venv/bin/yolov1 demo

test: lint pytest

lint: .venv-dev/installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

# The two processes share the cores, and many tests start Python, which needs PyTorch's bytecode.
pytest: .venv-dev/installed
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= .venv-dev/bin/pytest --numprocesses=2 --dist=loadgroup

.venv/installed: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv-dev
	.venv-dev/bin/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
