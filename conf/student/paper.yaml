_target_: dred.students.ppo.PPOStudent
num_envs: 36
rollout_steps: 256
bootstrap_time_limit: false
normalise: false  # scale observations and returns by their running statistics
overlap: false  # with a second thread, learn from one rollout while gathering the next
forget_every: null  # when tested, clear the memory after so many steps
network:
  encoder: conv
  width: 64  # of the dense encoder
  core: lstm  # or gru
  hidden: 256
  head_width: 32
ppo:
  lr: 1.0e-4
  anneal_lr: false
  adam_eps: 1.0e-5
  epochs: 5
  minibatches: 1
  gamma: 0.995
  gae_lambda: 0.95
  clip: 0.2
  clip_value: true
  value_weight: 0.5
  entropy_weight: 0.0
  max_grad_norm: 0.5
  scale_advantages: true  # to a deviation of 1, which makes even a tiny bonus outweigh the entropy
