"""The order in which contracts run: planned, carried out, and written for schedulers."""
