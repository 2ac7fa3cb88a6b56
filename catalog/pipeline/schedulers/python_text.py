"""The parts that generated modules share. Users' text enters them only as literals."""

from collections.abc import Mapping, Sequence

from catalog.pipeline.schedulers.deployment import Deployment

Value = str | int | Sequence["Value"] | Mapping[str, "Value"] | None

_INDENT = "    "
_WIDTH = 100

RUN_CONTRACT = '''\
def run_contract(table, pipeline_run_id, log):
    """Runs one contract. Tasks that share a warehouse wait for it in turn."""
    arguments = ["run", *ARGUMENTS, "--select", table, "--pipeline-run-id", pipeline_run_id]
    command = shlex.split(os.environ.get("LINEAGE_COMMAND") or COMMAND)
    if any("{quoted}" in word for word in command):  # for ssh, which starts a shell
        command = [word.replace("{quoted}", shlex.join(arguments)) for word in command]
    else:
        command += arguments
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout:
                log.info("%s", line.rstrip())
        except BaseException:  # the task was stopped, and a stopped run changes nothing
            process.terminate()
            raise
    if process.returncode:
        raise RuntimeError(f"{table} was not built: exit code {process.returncode}")'''


def settings(deployment: Deployment) -> str:
    return "\n".join(
        [
            assignment("NAME", deployment.name),
            assignment("SCHEDULE", deployment.schedule) + "  # in UTC",
            assignment("RETRIES", deployment.retries),
            assignment("RETRY_DELAY_SECONDS", deployment.retry_delay_seconds),
            assignment("COMMAND", deployment.command) + "  # unless LINEAGE_COMMAND is set",
            assignment("ARGUMENTS", deployment.arguments),
        ]
    )


def assignment(name: str, value: Value) -> str:
    return f"{name} = {_literal(value, '', len(name) + 3)}"


def _literal(value: Value, indent: str, taken: int) -> str:
    """A mapping has a line for each key, and so has a list that is too long for one."""
    inner = indent + _INDENT
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, Mapping):
        keys = {f"{inner}{_string(key)}: ": item for key, item in value.items()}
        lines = "".join(f"{k}{_literal(item, inner, len(k))},\n" for k, item in keys.items())
        return f"{{\n{lines}{indent}}}" if lines else "{}"
    if isinstance(value, Sequence):
        items = [_literal(item, inner, len(inner)) for item in value]
        if taken + len(flat := f"[{', '.join(items)}]") < _WIDTH:
            return flat
        return "[\n" + "".join(f"{inner}{item},\n" for item in items) + f"{indent}]"
    return repr(value)


def _string(text: str) -> str:
    return repr(text) if '"' in text else f'"{repr(text)[1:-1]}"'
