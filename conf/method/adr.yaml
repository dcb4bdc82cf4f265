# @package teacher
# Automatic domain randomisation: a box of parameters that grows where the student keeps up.
built_in: adr
