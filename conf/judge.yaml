defaults:
  - common
  - _self_

model: relatedness  # a folder from `dred fit_reward`
data: ???  # a table with the columns instruction and actions
out: judged.csv  # the CSV file to write

hydra:
  help:
    header: |
      dred judge model=relatedness data=other.csv out=judged.csv: the same rows, with a
      `relatedness` from 0 to 1.
