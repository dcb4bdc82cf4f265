# @package _global_
domain:
  actions: 7
