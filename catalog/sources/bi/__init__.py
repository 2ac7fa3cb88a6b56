"""What BI tools have in common. A tool's reader knows its file format, and fills in `model`.

column ──► field ──► measure ──► chart ──► dashboard
table ─────► semantic model ───► chart ──► dashboard
"""
