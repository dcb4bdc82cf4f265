# @package _global_
student:
  network:
    encoder: dense
