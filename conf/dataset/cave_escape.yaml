# The recipe that the others build on. It has no structures of its own.
_target_: dred.domains.minigrid.recipe.CaveRecipe
name: cave_escape  # the dataset's folder, in datasets_root
path: null  # a dataset folder or text file to use instead of this recipe
seed: 0  # of the levels
width: 15  # cells, from 5 to 255, border included
height: 15  # cells, from 5 to 255, border included
train: 128  # training levels of each structure, unless it gives its own count
test: 512  # test levels of each structure, unless it gives its own count
# The styles of layout.
# A list of names replaces the inherited ones. A mapping adds to them, and null drops one. Its keys:
#   train, test: this structure's own counts
#   template: text, in which # is wall and . and 1 to 9 are kinds of open cell; or a PNG
#   pattern_size, wrap: the side of the windows (3), and whether a layout's edges must match (true)
#   pattern_weights: orientations, in how many of the 8 a pattern occurs; or occurrences
structures: {}
templates: null  # a folder of <structure>.png or .txt files that stand in for the built-in ones
source_dataset: null  # take layouts from this dataset instead of solving templates
tries: 2000  # the solver's attempts at one layout
task: cave_escape  # what goes on a layout: cave_escape, navigate_to_goal, or layouts for nothing
# Each rule in turn puts `tile` on a `fraction` of the `replaces` cells, ranked by distance to the goal
# and drawn with weight 1 / rank^(1/temperature); with `weighting: power`, by the distance itself.
# A wall's distance is its nearest open cell's plus one. Walls up to `sampling_depth` deeper add more.
# A pair is a range, drawn for each level, and null drops a rule.
tiles:
  moss: {tile: moss, replaces: empty, prefer: near, fraction: [0.1, 0.25], temperature: 1, weighting: rank}
  lava: {tile: lava, replaces: wall, prefer: far, fraction: [0.1, 0.25], temperature: 1, weighting: rank, sampling_depth: 3}
