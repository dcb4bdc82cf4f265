# @package curriculum
capacity: 4000
propose_every: 6
