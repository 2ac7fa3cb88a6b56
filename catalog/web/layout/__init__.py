"""A layered (Sugiyama) drawing from left to right: layers, order within them, then coordinates.

No library fits. igraph and grandalf are copyleft, and pip does not install Graphviz. fast-sugiyama
0.5.3 takes no node sizes, which unfolded tables need, and has no wheels for musl or glibc 2.28.
"""
