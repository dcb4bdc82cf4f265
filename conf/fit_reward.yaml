defaults:
  - common
  - _self_

data: ???  # a table with the columns game, clip, instruction and actions
out: relatedness  # the folder for the judge
model: sequence  # sequence reads the actions in order, and frequency only counts them
members: 1  # how many models are averaged, each with validation games of its own
encoder: sentence-transformers/all-MiniLM-L6-v2  # the pretrained model that reads sentences: a hub name or a folder
actions: null  # how many kinds of action there are; null: as many as the data shows
no_op: 0  # the action that is dropped from clips, or null
validation_games: 0.125  # the share of games that picks the epoch
test_games: 0.2  # the share of games that the judge is scored on
epochs: 20  # passes over the training games
batch_size: 64  # examples in one step of the optimiser
lr: 2.0e-3  # the learning rate
seed: 0  # of the split, the first weights and the batches
save_repo: null  # also upload the judge to this private repository of the Hugging Face hub (untried)

hydra:
  help:
    header: |
      dred fit_reward data=instructions.csv out=relatedness: learn whether actions fit a sentence.
