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
  # Then come the `tuned` blocks of the student's, the domain's and the method's files.

method: ${hydra:runtime.choices.method}  # the method's name
preset: ${hydra:runtime.choices.preset}  # the name of the preset, which sets the student's size and the run's length
seed: 0  # of the run's random numbers
log_dir: runs  # the folder that holds the runs
xpid: null  # the run's name; null: made from the method, preset, overrides and seed
pretrained_root: pretrained  # the folder in which fitted generators are kept
device: auto  # where the student learns: cpu, cuda, or auto for a GPU if one works
finetune_from: null  # a run folder or checkpoint whose weights to start from
checkpoint_basis: updates  # what the checkpoint and archive intervals count: updates or cycles
held_out: validation  # the suite scored during training
held_out_levels: 256  # the most levels of that suite that are played
held_out_first: false  # also score it before the first update
held_out_greedy: false  # score it with the likeliest actions, and not sampled ones
extend: false  # go on from a stored run, with another `updates`
until: null  # a stage to stop after, for a student that has stages
tensorboard: false  # also log to TensorBoard
wandb: false  # also log to Weights & Biases

hydra:
  help:
    header: |
      dred train method=vae_dred preset=fast seed=0: train a student in <log_dir>/<xpid>.
      The same command again resumes an unfinished run.
