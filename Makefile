PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
RUN := vae_dred-fast-seed0

.PHONY: quickstart test bench

quickstart: .venv/.core
	$(BIN)/dred generate
	$(BIN)/dred pretrain
	$(BIN)/dred train method=vae_dred preset=fast seed=0
	$(BIN)/dred eval xpid=$(RUN) 'datasets=[train,test,edge,hardcore]' result_filename_prefix=quickstart_
	@echo "Levels: datasets/  VAE and its report: pretrained/local/  Run: runs/$(RUN)/"
	@echo "Scores: results/quickstart_model.csv"

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile -q

bench: .venv/.core .venv-jaxued/.done
	$(BIN)/python -m benchmarks.levels
	$(BIN)/python -m benchmarks.training --peer .venv-jaxued/bin/python
	$(BIN)/python -m benchmarks.scaling

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: setup.cfg constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.dev: setup.cfg constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,dgl,tensorboard,sweep,ray,slurm]'
	touch $@ .venv/.core

.venv-jaxued/.done:
	$(PYTHON) -m venv .venv-jaxued
	.venv-jaxued/bin/python -m pip install --quiet jaxued
	touch $@
