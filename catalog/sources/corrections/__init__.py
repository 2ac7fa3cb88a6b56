"""Stewards' corrections."""
