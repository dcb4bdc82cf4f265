# Shared by every command.
defaults:
  - _self_
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

datasets_root: datasets  # the folder in which datasets are kept
threads: null  # CPU threads; null: this job's share of the cores
overwrite: false  # replace an output that exists already

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.select:log_dir,${datasets_root}}/.sweeps/${now:%Y%m%d-%H%M%S}
  job:
    chdir: false
  help:
    template: |
      ${hydra.help.header}
      Change a setting with key=value, and choose an option with group=option.
      Add -m to sweep over comma-separated values.

      == Groups ==
      $APP_CONFIG_GROUPS
      == Settings ==
      $CONFIG
