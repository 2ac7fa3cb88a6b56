"""`token create`, `token list` and `token revoke`."""

from datetime import timedelta
from typing import Annotated

import typer

from catalog.cli.app import OPERATE, app
from catalog.cli.console import Home, Json, open_catalog, print_json, print_table, say
from catalog.model.access import Role
from catalog.operations.shapes import fields

token = typer.Typer(help="Make, list and revoke the server's tokens.", no_args_is_help=True)
app.add_typer(token, name="token", rich_help_panel=OPERATE)


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is; the author of its marks.")],
    role: Annotated[
        Role,
        typer.Option(
            case_sensitive=False, help="A viewer asks, a steward also marks, an admin also syncs."
        ),
    ] = Role.VIEWER,
    source: Annotated[
        list[str] | None,
        typer.Option(help="Let it sync this source and no other; * is any text. May be repeated."),
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many days.")
    ] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Make a token and print it, once. From then on, the server asks everyone for a token."""
    lifetime = None if days is None else timedelta(days=days)
    with open_catalog(home) as catalog:
        made, secret = catalog.tokens.create(name, role, sources=source or (), lifetime=lifetime)
    if as_json:
        print_json(fields(made) | {"token": secret})
        return
    say(f"Made the {made.role} token {made.id} for {made.name}. It is shown once:", stderr=True)
    print(secret)


@token.command("list")
def list_tokens(as_json: Json = False, home: Home = None) -> None:
    """Every token, without its secret."""
    with open_catalog(home) as catalog:
        tokens = catalog.tokens.all()
    if as_json:
        print_json({"tokens": [fields(each) | {"active": each.active} for each in tokens]})
        return
    if not tokens:
        say("There is no token, so the server listens on loopback only, and asks for none.")
        return
    rows = (
        (
            each.id,
            each.name,
            each.role,
            "active" if each.active else "revoked" if each.revoked_at else "expired",
            ", ".join(each.sources),
            each.created_at,
            each.expires_at,
        )
        for each in tokens
    )
    print_table(["Id", "Name", "Role", "State", "Sources", "Made", "Expires"], rows)


@token.command()
def revoke(
    which: Annotated[
        str, typer.Argument(metavar="ID_OR_NAME", help="One token's id, or a name for all its own.")
    ],
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Revoke a token, or end a person's sessions. Every running server follows within a second."""
    with open_catalog(home) as catalog:
        revoked = catalog.tokens.revoke(which)
    if as_json:
        print_json({"revoked": [fields(each) for each in revoked]})
        return
    for each in revoked:
        say(f"Revoked {each.id} of {each.name}.")
