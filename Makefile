PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# pip compiles nothing, so each module that is used must keep its bytecode.
unexport PYTHONDONTWRITEBYTECODE
EXTRAS := dev,dgl,sb3,tensorboard,sweep,slurm,llm,trl,atari,optuna
QUICKSTART_PRESET := fast
RUN := vae_dred-$(QUICKSTART_PRESET)-seed0

JOBS ?= 2
SWEEP := $(BIN)/dred train -m --config-dir experiments threads=1 \
	hydra/launcher=joblib hydra.launcher.n_jobs=$(JOBS)
# Each experiment has a folder of runs and a report of the same name.
report = $(BIN)/dred report base_path=runs/$(1) out=report/$(1) episodes=2

.PHONY: quickstart test test-slow test-gpu test-mjlab test-lowest bench reproduce ablations fast best paper mazes domains \
	generators key-door flocks language instructions judges montezuma outside prompts robots tiles docs

quickstart: .venv/.core
	$(BIN)/dred train method=vae_dred preset=$(QUICKSTART_PRESET) seed=0
	$(BIN)/dred eval xpid=$(RUN) 'datasets=[train,test,edge,hardcore]' result_filename_prefix=quickstart_
	@echo "Levels: datasets/  Run: runs/$(RUN)/"
	@echo "Scores: results/quickstart_model.csv"

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# Kernels compile on the other core meanwhile, so that the tests' workers do not both do it.
	$(BIN)/python tests/compile_kernels.py & $(BIN)/mypy; status=$$?; wait; exit $$status
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal -q -m 'not slow'

# These start servers, on the loopback interface only, and none of them may report home.
test-slow: .venv/.slow
	RAY_USAGE_STATS_ENABLED=0 $(BIN)/pytest -n 2 --dist worksteal -q -m slow

# The manual as a site, in build/docs. Any warning, such as a broken link, is an error.
docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs

test-gpu: .venv/.dev
	DRED_TEST_GPU=1 $(BIN)/pytest -q -k cuda

# mjlab pins its own MuJoCo and rsl_rl, so it has an environment of its own.
test-mjlab: .venv-mjlab/.done
	.venv-mjlab/bin/pytest -q tests/integrations/test_mjlab.py tests/examples/test_rsl_rl_example.py

# The tests of `make test`, on the oldest versions that setup.cfg allows, those of every extra
# included. PyPI's torch of that age needs CUDA's libraries, several gigabytes of them.
test-lowest: .venv-lowest/.done
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/numba \
		.venv-lowest/bin/pytest -n 2 --dist worksteal -q -m 'not slow'

bench: .venv/.slow .venv-jaxued/.done
	$(BIN)/python -m benchmarks.levels
	$(BIN)/python -m benchmarks.limits
	$(BIN)/python -m benchmarks.training --peer .venv-jaxued/bin/python
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.curriculum
	$(BIN)/python -m benchmarks.batched
	$(BIN)/python -m benchmarks.robots
	$(BIN)/python -m benchmarks.shaping
	$(BIN)/python -m benchmarks.prompts
	$(BIN)/python -m benchmarks.shared
	$(BIN)/python -m benchmarks.jax_cube 0 1 2

reproduce: .venv/.sweep
	$(SWEEP) preset=long log_dir=runs/long seed=0,1,2,3,4 \
		method=vae_dred,el_dred,plr,uniform,accel_d,dr,robust_plr,plr_tuned,uniform_tuned
	$(SWEEP) preset=long log_dir=runs/long seed=0,1,2 method=accel,sfl,ceiling
	$(call report,long)

ablations: .venv/.sweep
	$(SWEEP) preset=long log_dir=runs/long seed=0,1,2 \
		method=vae_dred,no_priorities,unsolved_too,fixed_eta,symmetries_only,levels_64,levels_128
	$(call report,long)

best: .venv/.sweep
	$(SWEEP) log_dir=runs/best seed=0,1,2 preset=best method=vae_dred
	$(call report,best)
	$(BIN)/python -m experiments.memory pretrained/vae_dred docs/results/memory.csv

paper: .venv/.sweep
	$(SWEEP) log_dir=runs/paper preset=paper method=plr,vae_dred
	$(BIN)/python -m experiments.paper runs/paper
	$(call report,paper)

# Under `best`, dr and accel keep the settings of their own that they have under `long`.
BEST_MAZE := $(SWEEP) log_dir=runs/maze domain=maze seed=0,1,2 preset=best
mazes: .venv/.sweep
	$(BIN)/python -m experiments.wall_follower docs/results/mazes.csv
	$(BEST_MAZE) method=accel_sfl
	$(BEST_MAZE) method=dr student.ppo.entropy_weight=0.003
	$(BEST_MAZE) method=accel curriculum.capacity=4000 curriculum.proposals=192 curriculum.scoring_episodes=1
	$(SWEEP) log_dir=runs/maze domain=maze seed=0,1,2 preset=long \
		method=dr,accel,sfl,robust_plr,mna,minimax,paired,vae_dred,frontier
	$(BIN)/python -m experiments.mazes runs/maze docs/results

domains: .venv/.sweep
	$(SWEEP) log_dir=runs/frozen_lake seed=0,1,2 domain=frozen_lake
	$(SWEEP) log_dir=runs/boids seed=0,1,2 domain=boids
	$(call report,frozen_lake)
	$(call report,boids)

# These name each run LABEL-SEED, and add its row to docs/results/ under the name of its folder.
labelled = $(SWEEP) log_dir=runs/$(1) seed=0,1,2 'xpid=$(2)-$${seed}'
scores = $(BIN)/python -m experiments.scores runs/$(1) docs/results/$(1).csv

fast: .venv/.sweep
	$(call labelled,fast,$${method}) method=vae_dred,frontier
	$(call scores,fast) test edge hardcore

generators: .venv/.sweep
	$(BIN)/python -m experiments.grids runs/grids docs/results/grids.csv
	$(BIN)/python -m experiments.grids runs/grids docs/results/corner_rooms.csv --corner-rooms
	$(call labelled,generators,$${vae.name}) vae=staged,grid,paper \
		updates=320 student.ppo.minibatches=8 student.ppo.lr=6e-3 student.precision=float32
	$(call scores,generators) test hardcore edge

KEYS := domain=key_door curriculum.sfl_candidates=1000
BUFFER := teacher.buffer
key-door: .venv/.sweep
	$(call labelled,key_door,$${method}) $(KEYS) method=uniform,plr,accel,sfl,mna,vae_dred,frontier
	$(call labelled,key_door,frontier_data) $(KEYS) method=frontier teacher.new_levels=false
	$(call labelled,key_door,no_priorities) $(KEYS) $(BUFFER).staleness=0 \
		$(BUFFER).priorities.primary.transform=uniform $(BUFFER).priorities.secondary.transform=uniform
	$(call labelled,key_door,unsolved_too) $(KEYS) $(BUFFER).admit=all \
		$(BUFFER).priorities.secondary.score=value_l1
	$(call labelled,key_door,fixed_eta) $(KEYS) \
		$(BUFFER).priorities.primary.weight=0.5 $(BUFFER).priorities.secondary.weight=0.5
	$(call labelled,key_door,levels_64) $(KEYS) dataset.name=keys_64 dataset.train=16 vae.training.epochs=640
	$(call labelled,key_door,levels_128) $(KEYS) dataset.name=keys_128 dataset.train=32 vae.training.epochs=320
	$(call labelled,key_door,best) domain=key_door method=vae_dred preset=best
	$(call scores,key_door) test degen large --episodes 1

flocks: .venv/.sweep
	$(call labelled,flocks,each) domain=boids method=uniform student=team
	$(call labelled,flocks,original) domain=boids method=uniform dataset=flock_original \
		domain.observation=original domain.reward=original domain.squash=true domain.max_accelerate=0.005
	$(call scores,flocks) test --random

language: .venv/.dev
	$(BIN)/python -m experiments.language runs/language docs/results/language.csv rules \
		untrained_words:uniform:0 untrained_coordinates:uniform:0 \
		$(foreach seed,0 1 2,$(addsuffix :$(seed),\
		words:uniform words_long:uniform verbal:uniform verbal_shuffled:uniform words_short:uniform \
		words_short:sfl words_short:vae_dred actor_critic:uniform coordinates:uniform))

LONG := domain=maze dataset.path=examples/data/long_mazes.txt method=uniform held_out=train updates=60
TOLD := $(LONG) reward=instructions reward.coefficient=0.1
instructions: .venv/.dev
	$(call labelled,instructions,none) $(LONG)
	$(call labelled,instructions,seen) $(TOLD)
	$(call labelled,instructions,unseen) $(TOLD) reward.wording=unseen
	$(call labelled,instructions,shuffled) $(TOLD) reward.shuffled=true
	for seed in 0 1 2; do $(BIN)/python -m experiments.routes $(TOLD) threads=1 \
		log_dir=runs/instructions seed=$$seed xpid=no_language-$$seed || exit; done
	$(call scores,instructions) train --episodes 50

# Needs people's descriptions of clips: see docs/instructions.md.
CLIPS ?= instructions.csv
FIT := $(BIN)/dred fit_reward data=$(CLIPS) actions=18 overwrite=true
judges: .venv/.dev
	$(BIN)/python -m experiments.word_counts docs/results/judges.csv $(CLIPS)
	$(FIT) out=runs/judges/frequency model=frequency
	$(FIT) out=runs/judges/sequence
	$(FIT) out=runs/judges/members members=5
	$(BIN)/python -m experiments.judges docs/results/judges.csv \
		$(addprefix runs/judges/,frequency sequence members)

# Needs a judge in relatedness/: see docs/instructions.md.
montezuma: .venv/.dev
	$(BIN)/python -m experiments.montezuma runs/montezuma docs/results/montezuma.csv $(CLIPS) \
		0,3,5,6 none,own,other 0,1,2

OUTSIDE := $(BIN)/python -m experiments.outside docs/results/outside.csv
outside: .venv/.outside
	$(OUTSIDE) all uniform,frontier 0,1,2,3,4
	$(OUTSIDE) all all 0,1,2
	$(BIN)/python -m experiments.outside.tables docs/results/outside.csv docs/images/outside.png
	$(BIN)/python -m experiments.first_example docs/results/first_example.csv docs/images/puzzle.png

PROMPTS := $(BIN)/python -m experiments.prompts runs/prompts
prompts: .venv/.slow
	$(PROMPTS) docs/results/prompts.csv generators uniform,rlve,frontier,frontier_shares 0,1,2
	$(PROMPTS) docs/results/prompts.csv fraction,many uniform,dapo,thompson,frontier 0,1,2
	$(PROMPTS) docs/results/prompts.csv noisy uniform,frontier 0,1,2
	$(PROMPTS) docs/results/prompts_smollm2.csv smollm2 uniform,ladder 100 --part validation

robots: .venv-mjlab/.done
	.venv-mjlab/bin/python -m experiments.robots docs/results/robots.csv \
		uniform,widening_80,widening_60,frontier 0,1,2

# BOXOBAN is a folder with train.txt and valid.txt: see docs/results.md.
SAMPLES := $(BIN)/python -m experiments.tiles.samples docs/results/tiles.csv --boxoban=$(BOXOBAN)
SOKOBAN := $(BIN)/python -m experiments.tiles.sokoban docs/results/sokoban.csv
tiles: .venv/.dev
	$(SAMPLES) boxoban,ledges,warren,forge model 0,1,2
	$(SAMPLES) boxoban unturned 0
	$(SAMPLES) crypt,isles,vault model 0
	$(SAMPLES) boxoban,ledges,warren,forge,crypt,isles,vault untrained,scattered,no_paths 0
	$(SOKOBAN) uniform,dr,vae_dred 0,1,2,3,4
	$(SOKOBAN) turned,frontier 0,1,2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: setup.cfg constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.sweep: setup.cfg constraints.txt | $(BIN)/python
	$(PIP) --editable '.[sweep]'
	touch $@ .venv/.core

.venv/.dev: setup.cfg constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$(EXTRAS)]'
	touch $@ .venv/.core .venv/.sweep

# RLlib pins Gymnasium, so this may lower its version.
.venv/.slow: .venv/.dev
	$(PIP) --editable '.[$(EXTRAS),ray]' 'transformers[serving]' 'ray[rllib]' \
		jumanji dm-tree gymnasium-robotics reasoning-gym playwright
	touch $@

.venv/.docs: .venv/.dev
	$(PIP) --editable '.[docs]'
	touch $@

.venv/.outside: .venv/.dev
	$(PIP) --editable '.[$(EXTRAS),outside]'
	touch $@

.venv-lowest/.done: setup.cfg
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dev =/q; s/^ *\([a-z0-9-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg > .venv-lowest/pins.txt
	@# pip would search for many minutes for tools that go with such old packages.
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/pins.txt \
		--editable '.[$(EXTRAS),ray,wandb]'
	touch $@

.venv-mjlab/.done: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv-mjlab
	.venv-mjlab/bin/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--editable '.[mjlab]' pytest
	touch $@

.venv-jaxued/.done:
	$(PYTHON) -m venv .venv-jaxued
	.venv-jaxued/bin/python -m pip install --quiet jaxued
	touch $@
