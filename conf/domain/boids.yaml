# @package _global_
domain:
  _target_: dred.domains.boids.domain.Boids
  flock: 16
  steps: 64

suites:
  train: ["flocks:train"]
  test: ["flocks:test"]
  validation: ["flocks_validation:all"]
