# The twelve tasks of the DCD benchmark.
_target_: dred.domains.maze.benchmark.TaskRecipe
name: maze_dcd
path: null
seed: 0
episodes: 100  # episodes of each task
tasks:  # the names of the tasks
  - SixteenRooms
  - SixteenRoomsFewerDoors
  - Labyrinth
  - Labyrinth2
  - Maze
  - Maze2
  - Maze3
  - SmallCorridor
  - LargeCorridor
  - PerfectMazeMedium
  - SimpleCrossing
  - FourRooms
