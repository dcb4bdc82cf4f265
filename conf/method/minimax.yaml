# @package teacher
# A learned designer that is rewarded for the student's failure.
_target_: dred.curriculum.teachers.adversarial.AdversarialTeacher
levels: ${curriculum.designed_levels}
episodes: ${curriculum.scoring_episodes}
design_every: ${curriculum.design_every}
designer:
  _target_: dred.generators.designer.GridDesigner
  objects: 60
  noise: 16
  ends_apart: true
  network:
    encoder: dense
    width: 64
    core: lstm
    hidden: 64
    head_width: 0
  ppo:
    lr: 3.0e-3
    anneal_lr: false
    adam_eps: 1.0e-5
    epochs: 2
    minibatches: 2
    gamma: 1.0  # the only reward comes last, and must reach the first step whole
    gae_lambda: 1.0
    clip: 0.2
    clip_value: true
    value_weight: 0.5
    entropy_weight: 0.0
    max_grad_norm: 0.5

tuned:
  maze/long:
    teacher: {designer: {ppo: {entropy_weight: 0.05}}}
