"""Readers that each turn one outside thing into claims. None knows of stores or of another."""
