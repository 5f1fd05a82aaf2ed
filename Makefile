# Needs only Python 3.11 or newer: uv is fetched into .bootstrap/, and it builds .venv/ from uv.lock.
PYTHON ?= python3
CORES ?= 8
UV := .bootstrap/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint docs install

run: install
	.venv/bin/snakemake --cores $(CORES)

test: install
	.venv/bin/pytest -n 2 --dist loadfile

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	.venv/bin/snakefmt --check Snakefile workflow src/moorage/workflow
	.venv/bin/snakemake --lint

docs: install
	.venv/bin/mkdocs build --strict

install: .venv/.installed

.venv/.installed: pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --all-extras --compile-bytecode --python .bootstrap/bin/python
	@# One small fit compiles the kernels and builds matplotlib's font cache, so that the first real run is quick.
	.venv/bin/moorage fit "$$(.venv/bin/python -c 'import iris_sample_data as d; print(d.path)')/ostia_monthly.nc" \
		--force --out .venv/first-plan >/dev/null
	touch $@

$(UV):
	$(PYTHON) -m venv .bootstrap
	.bootstrap/bin/pip install --quiet uv
