_target_: dred.students.ppo.PPOStudent
num_envs: 36  # environments played at once
rollout_steps: 256  # steps of each environment in an update
bootstrap_time_limit: false  # count the critic's value after an episode that a time limit cut short
normalise: false  # scale observations and returns by their running statistics
overlap: false  # with a second thread, learn from one rollout while gathering the next
precision: float32  # of the core's products in training on a CPU: float32, bfloat16, or auto for the faster
forget_every: null  # when tested, clear the memory after so many steps; null: never
network:
  encoder: conv  # what reads an observation: dense, conv, or auto, which convolves only pixels
  width: 64  # units in the dense encoder
  core: lstm  # the recurrent core: lstm or gru
  hidden: 256  # units in the recurrent core
  head_width: 32  # units in the hidden layer of the actor, and of the critic; 0 makes them linear
ppo:
  lr: 1.0e-4  # Adam's learning rate
  anneal_lr: false  # lower the learning rate in a line to 0 over the run
  adam_eps: 1.0e-5  # the ε that Adam adds to its denominator
  epochs: 5  # passes over each rollout
  minibatches: 1  # how many parts a pass is cut into, each one step of the optimiser
  gamma: 0.995  # the discount per step
  gae_lambda: 0.95  # λ of the advantages, from 0 to 1
  clip: 0.2  # how far an action's probability ratio may move from 1
  clip_value: true  # clip the change of the critic's values by as much
  value_weight: 0.5  # the loss's weight on the critic's error
  entropy_weight: 0.0  # the loss's weight on the policy's entropy
  max_grad_norm: 0.5  # the norm at which gradients are clipped
  scale_advantages: true  # scale them to a deviation of 1, which makes even a tiny bonus outweigh the entropy
