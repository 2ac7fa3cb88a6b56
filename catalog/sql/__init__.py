"""SQL as text: parsing it, the tables that it reads, and where its columns come from.

sqlglot parses, but `sqlglot.lineage` is not used. It follows only the select list, so it omits
the columns that filter, join and group, on which a result depends just as much. It also needs
every table's columns in advance, where a contract is traced alone, and it cannot say that a
name was only assumed to be some table's.
"""
