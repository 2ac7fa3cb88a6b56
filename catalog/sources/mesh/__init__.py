"""Contracts as a source of claims."""

from catalog.sources.mesh.reader import read_mesh

__all__ = ["read_mesh"]
