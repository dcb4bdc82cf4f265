# @package teacher
# Every training level is equally likely.
defaults:
  - plr
  - _self_

buffer:
  staleness: 0.0
  priorities:
    primary: {score: null, transform: uniform}
