"""A catalog and its home folder as one archive, and back."""
