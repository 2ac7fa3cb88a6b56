"""Contracts in the Open Data Contract Standard, version 3.

Each object in a file's `schema` is translated to an OLC contract, so that `sync`, `check` and
`diff` treat both formats alike. This package is imported only when such a file is met.
"""
