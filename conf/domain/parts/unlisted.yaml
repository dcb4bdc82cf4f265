# @package _global_
# Stands for a domain that is passed from Python and has no file here.
domain: null
suites: {}
