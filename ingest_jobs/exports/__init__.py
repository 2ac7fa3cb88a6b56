"""The exports that people download from Spotify, Apple Health, LinkedIn and Substack."""
