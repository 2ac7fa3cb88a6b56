"""A catalog and its home folder as one archive, and back."""

RESTORING = ".restoring"  # in a home, the folder in which a restore's files wait
