defaults:
  - common
  - _self_
  - domain: minigrid
  - dataset: default/${domain}
  - optional vae: default/${domain}
  - student: ${preset}
  - reward: null
  - method: vae_dred
  - preset: fast
  # Then come the `tuned` blocks of the domain's and the method's files.

method: ${hydra:runtime.choices.method}
preset: ${hydra:runtime.choices.preset}
seed: 0
log_dir: runs
xpid: null  # null: named after the method, preset, overrides and seed
pretrained_root: pretrained
device: auto
finetune_from: null  # a run folder or checkpoint whose weights to start from
checkpoint_basis: updates  # what the checkpoint and archive intervals count: updates or cycles
held_out: validation  # the suite scored during training
held_out_levels: 256
held_out_first: false  # also score it before the first update
held_out_greedy: false
extend: false  # go on from a stored run, with another `updates`
until: null  # a stage to stop after, for a student that has stages
tensorboard: false
wandb: false

hydra:
  help:
    header: |
      dred train method=vae_dred preset=fast seed=0: train a student in <log_dir>/<xpid>.
      The same command again resumes an unfinished run.
