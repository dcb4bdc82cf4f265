# @package _global_
domain:
  _target_: dred_ledge.Ledge
  length: 20

suites:
  validation: ["ledges_validation:all"]
