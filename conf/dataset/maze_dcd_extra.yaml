defaults:
  - maze_dcd
  - _self_

name: maze_dcd_extra
tasks: [PerfectMazeXL, LabyrinthFlipped]
