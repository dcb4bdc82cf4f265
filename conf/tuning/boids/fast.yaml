# @package _global_
# An environment is a whole flock, so there are fewer of them.
updates: 300
archive_interval: 100
screenshot_interval: 100
held_out_interval: 20
student:
  num_envs: 32
  rollout_steps: 32
  bootstrap_time_limit: true
  ppo:
    minibatches: 4
    gamma: 0.95
    gae_lambda: 0.95
    entropy_weight: 0.0
curriculum:
  capacity: 256
  secondary_temperature: 2.0
  proposals: 24
  propose_every: 4
  scoring_episodes: 1
  edit_parents: 8
  sfl_candidates: 128
  sfl_keep: 32
