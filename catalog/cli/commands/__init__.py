"""Each module here adds its commands to `catalog.cli.app`.

Heavy imports go inside the commands, so that no command pays for another's libraries.
"""

# Only the module of the command that was typed is imported. The help lists them in this order.
# An operation needs no line here: its command is derived, and is rendered by a module of its name
# if there is one.
COMMANDS_IN = {
    "lineage": ("impact", "origins"),
    "paths": ("path",),
    "explain": ("explain",),
    "owners": ("owners", "owned", "unowned"),
    "mine": ("mine",),
    "browse": ("search", "show", "neighborhood"),
    "areas": ("areas", "contents"),
    "log": ("log",),
    "init": ("init",),
    "sync": ("sync",),
    "sources": ("forget", "sources", "findings"),
    "marks": ("stale", "resolve"),
    "edit": ("edit",),
    "link": ("link",),
    "unlink": ("unlink",),
    "corrections": ("corrections",),
    "undo": ("undo",),
    "rename": ("rename",),
    "dismiss": ("dismiss",),
    "handover": ("handover",),
    "deprecate": ("deprecate",),
    "deprecations": ("deprecations",),
    "ingest_files": ("ingest",),
    "ingest_web": ("ingest",),
    "ingest_exports": ("ingest",),
    "pipeline": ("plan", "run", "export"),
    "governance": ("check", "diff"),
    "what_if": ("what-if",),
    "drift": ("drift",),
    "coverage": ("coverage",),
    "unused": ("unused",),
    "pii": ("pii",),
    "slos": ("slos",),
    "warehouse": ("sql", "trace", "verify", "salts", "purge"),
    "demo": ("demo",),
    "serve": ("serve", "query"),
    "mcp": ("mcp",),
    "notify": ("watch", "unwatch", "notify"),
    "tokens": ("token",),
    "operate": ("backup", "restore", "doctor"),
    "prune": ("prune",),
}
