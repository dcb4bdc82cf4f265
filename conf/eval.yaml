defaults:
  - testing
  - _self_

datasets: [test]  # the levels to play: suites, name[:split] and paths
model_tar: [model]  # the names of the checkpoints to test, or all
result_path: results  # the folder for the results
result_filename_prefix: ""  # text to put before each file's name
baselines: false  # add rows for a random policy and the shortest-route oracle
measures: false  # also write GenGap, ShiftGap, JSD, mutual information and CVaR
gif: []  # positions in each suite, from 0, of levels to film; `worst` films up to three failures

hydra:
  help:
    header: |
      dred eval xpid=NAME 'datasets=[test,edge,my_levels.txt]': write a row for each episode to
      <result_path>/<result_filename_prefix><model>.csv. Settings may also be typed as --key=value.
