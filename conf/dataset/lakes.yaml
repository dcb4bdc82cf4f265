_target_: dred.domains.frozen_lake.domain.LakeRecipe
name: lakes
path: null
seed: 0
train: 10000
test: 100
sizes: [2, 6]  # the least and greatest side, in cells, up to 64; no map occurs twice, so the smallest run out
p: [0.6, 0.85]  # the least and greatest share of cells that are frozen
