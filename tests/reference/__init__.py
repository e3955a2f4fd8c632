"""A plain implementation of docs/spec.md and docs/format.md, which never imports warm.

It follows the pages' order and names, and prefers being obvious to being fast. A vector is an
array of uint8, and a field is an array of Python ints with one (x, y) row for each dimension.
"""
