"""Counts and lists that answer questions about the whole catalog without reading all of it.

They are records, and a pure function of the graph, the findings and the runs. Every write brings
them up to date in its own commit: it takes back what the nodes, edges and findings that it touches
have contributed, and adds what they will. So it costs what the write touches, and to summarize a
whole catalog is to summarize one write that adds it to an empty one.
"""
