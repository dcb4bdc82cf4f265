# @package student.ppo
lr: 1.0e-3
entropy_weight: 0.03
