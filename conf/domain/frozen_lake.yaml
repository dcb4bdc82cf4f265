# @package _global_
domain:
  _target_: dred.domains.frozen_lake.domain.FrozenLake
  slippery: false
  max_steps: 8

suites:
  train: ["lakes:train"]
  test: ["lakes:test"]
  validation: ["lakes_validation:all"]
