# @package teacher
_target_: easiest.Easiest
