"""The declarations of questions and writes."""
