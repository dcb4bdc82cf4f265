# @package teacher
defaults:
  - parts/dred
  - _self_

generator:
  _target_: detours.Mirror
parents: batch
buffer:
  priorities:
    secondary:
      score: detours.slow_success
