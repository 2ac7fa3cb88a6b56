"""The declarations of questions and writes, from which every interface is derived.

A file here that is named after its operation needs no other: see `registry`.
"""
