- id: lsqwork-check
  name: lsqwork check
  description: Check the displayed equations of lecture notes.
  entry: lsqwork check --allow-undecided --detail brief
  language: python
  files: (?i)\.(tex|md|markdown|qmd|rmd|ipynb)$
  require_serial: true
