# @package teacher
# A learned designer that is rewarded for the student's failure.
_target_: dred.curriculum.teachers.adversarial.AdversarialTeacher
levels: ${curriculum.designed_levels}  # levels that the designer makes at a time
episodes: ${curriculum.scoring_episodes}  # episodes played on each, to reward the designer
design_every: ${curriculum.design_every}  # the student's updates between two batches of levels
designer:
  _target_: dred.generators.designer.GridDesigner
  objects: 60  # how many times the designer places a tile, before the goal and the start
  noise: 16  # how many random symbols it sees, which make its levels vary
  ends_apart: true  # a second network places the goal and the start
  network:  # the designer's network, with the settings of student.network
    encoder: dense
    width: 64
    core: lstm
    hidden: 64
    head_width: 0
  ppo:  # how the designer learns, with the settings of student.ppo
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
