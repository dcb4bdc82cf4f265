# @package teacher
# A base for methods of your own: prioritised replay of the dataset.
built_in: plr
buffer:
  capacity: ${curriculum.capacity}
