"""The `lineage` command."""

import gc
import io
import sys
from collections.abc import Sequence

# These stream large batches, and their memory stays flat only if garbage is collected promptly.
_STREAMING = frozenset({"ingest", "run", "backup", "restore"})


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if _STREAMING.isdisjoint(arguments):
        # A sync or a long walk makes millions of objects that stay alive, and by default the
        # collector looks them over after every 700. A sync ends before a second look would pay.
        gc.set_threshold(100_000, 1_000 if arguments[:1] == ["sync"] else 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            # A pipe gets data whole, whatever the locale. A terminal shows what it can.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    from catalog.cli.run import run

    code = run(arguments)
    gc.freeze()  # Python would otherwise look every object over once more on its way out.
    sys.exit(code)
