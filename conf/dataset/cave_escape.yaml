# The recipe that the others build on. It has no structures of its own.
_target_: dred.domains.minigrid.recipe.CaveRecipe
name: cave_escape
path: null  # a dataset folder or text file to use instead of this recipe
seed: 0
width: 15
height: 15
train: 128  # levels of each structure, unless it gives its own count
test: 512
structures: {}
templates: null  # a folder of <structure>.png files that stand in for the built-in ones
source_dataset: null  # take layouts from this dataset instead of solving templates
tries: 2000  # the solver's attempts at one layout
task: cave_escape  # or navigate_to_goal, or layouts
tiles:
  moss: {tile: moss, replaces: empty, prefer: near, fraction: [0.1, 0.25], temperature: 1, weighting: rank}
  lava: {tile: lava, replaces: wall, prefer: far, fraction: [0.1, 0.25], temperature: 1, weighting: rank, sampling_depth: 3}
