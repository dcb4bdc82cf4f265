# The settings of dred.Curriculum.
defaults:
  - common
  - domain: minigrid
  - optional vae: default/${domain}
  - method: vae_dred
  - _self_

method: ${hydra:runtime.choices.method}
seed: 0
pretrained_root: pretrained
device: cpu
gamma: 0.99  # these two make advantages from reported rewards and values
gae_lambda: 0.95

# Sized for a trainer of a few dozen environments. What a method's file calls an update is a round.
curriculum:
  round_size: null  # episodes; null: 16, or a 32nd of the levels if that is more
  capacity: 256
  dataset_temperature: 1.0
  secondary_temperature: 1.0
  random_temperature: 1.0
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  edit_parents: batch
  sfl_candidates: 64
  sfl_keep: 16
  sfl_every: 64
