defaults:
  - testing
  - _self_

out: report  # the report's folder
figure_width: 3.25  # inches: a column of a two-column paper
datasets: null  # the levels to play; null: train, test and the suites that the runs' domain reports
measures: true  # also the measures of the DRED paper, which take most of the time

hydra:
  help:
    header: |
      dred report base_path=runs out=report: evaluate what is missing, and write <out>/index.html
      with its tables and figures. The runs are of dred train, from Curriculum.save_run, or both.
