# @package _global_
# PLR with a student tuned for it. The values are in ../tuning/, which is read after the preset.
defaults:
  - plr
