defaults:
  - cave_escape
  - _self_

_target_: dred.domains.maze.benchmark.MazeRecipe
name: mazes
task: navigate_to_goal
test: 128
structures: [maze_paths, maze_wall, maze_simple, rooms_office]
