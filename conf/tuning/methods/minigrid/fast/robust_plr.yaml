# @package curriculum
capacity: 4000
