# Both hooks read the whole mesh, since a change to one file can break another.
# They always run, since pre-commit does not count a deleted file as changed.
- id: lineage-check
  name: lineage check
  description: Find what is wrong in a mesh of data contracts.
  language: python
  entry: lineage check
  args: []
  pass_filenames: false
  always_run: true

- id: lineage-diff
  name: lineage diff
  description: Stop a commit that breaks a table, a report or an insight.
  language: python
  entry: lineage diff HEAD
  args: [.]
  pass_filenames: false
  always_run: true
