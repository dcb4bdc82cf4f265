# @package teacher
# DRED with edits of replayed levels. Replay moves from the dataset to every solved level.
built_in: el_dred
