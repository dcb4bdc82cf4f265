defaults:
  - common
  - _self_

data: ???  # a table with the columns game, clip, instruction and actions
out: relatedness
model: sequence  # or frequency
members: 1  # how many models are averaged, each with validation games of its own
encoder: sentence-transformers/all-MiniLM-L6-v2  # a hub name or a folder
actions: null  # how many kinds there are; null: as many as the data shows
no_op: 0  # the action that is dropped from clips, or null
validation_games: 0.125  # the share of games that picks the epoch
test_games: 0.2
epochs: 20
batch_size: 64
lr: 2.0e-3
seed: 0
save_repo: null  # also upload the judge to this private repository of the Hugging Face hub (untried)

hydra:
  help:
    header: |
      dred fit_reward data=instructions.csv out=relatedness: learn whether actions fit a sentence.
