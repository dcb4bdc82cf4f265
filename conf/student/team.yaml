# PPO with several policies, for a domain of several agents.
_target_: dred.students.team.TeamStudent
policies: each  # each gives every agent a policy, and groups gives one to each of the domain's groups
num_envs: 32
rollout_steps: 32
bootstrap_time_limit: true
network:
  encoder: dense
  width: 32
  core: gru
  hidden: 32
  head_width: 0
ppo:
  lr: 3.0e-3
  anneal_lr: true
  adam_eps: 1.0e-5
  epochs: 1
  minibatches: 2
  gamma: 0.95
  gae_lambda: 0.95
  clip: 0.2
  clip_value: false
  value_weight: 0.5
  entropy_weight: 0.0
  max_grad_norm: 0.5
