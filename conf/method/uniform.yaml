# @package teacher
# Every training level is equally likely.
built_in: uniform
