"""One person's part of the catalog."""

from contextlib import suppress
from typing import Annotated

from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import View
from catalog.model.errors import BadInput, UnknownRef
from catalog.notify.watches import all_watches, principal_of
from catalog.operations.registry import lazy_question
from catalog.questions.mine import Person, all_of
from ingest_jobs.user import current_user


@lazy_question(all_of, authorize=lambda token, it: {**it, "who": it.get("who") or token.name})
def mine(
    view: View,
    who: Annotated[str | None, "A person's email or name, or a group's name; else you."] = None,
) -> Person:
    """What you answer for, what you watch, and what of that needs attention."""
    name = (who or "").strip() or current_user()
    own = principal_of(view, name)
    with suppress(UnknownRef):  # One may watch without being in the catalog.
        found = find(view, name, kinds=PRINCIPALS)
        if found.kind not in PRINCIPALS:
            raise BadInput(f"{found.id} is neither a person nor a team")
        own = found.id
    names = own, principal_of(view, name)
    watches = [each for each in all_watches(view).values() if principal_of(view, each.by) in names]
    return Person(own, view.nodes([own]).get(own), watches)
