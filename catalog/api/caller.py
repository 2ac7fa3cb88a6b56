"""`me`: who is asking, so that a page offers only what they may do."""

import strawberry

from catalog.api.context import Info
from catalog.api.fields import described, resolved
from catalog.model import ids
from catalog.model.access import Role

strawberry.enum(Role, description="What a caller may do. Each role includes those before it.")


@strawberry.type(description="The person who has signed in, or the holder of the token.")
class Caller:
    name: str | None = described("The author of their changes. Null if nobody had to sign in.")
    role: Role = described("Their role.")
    id: strawberry.ID | None = described("Their User or Group, if the catalog has one.")


@strawberry.type
class CallerQuery:
    @resolved("Who is asking.")
    def me(self, info: Info) -> Caller:
        if (token := info.context.token) is None:
            return Caller(name=None, role=Role.ADMIN, id=None)
        known = info.context.view.reader.nodes([ids.principal(token.name)])
        return Caller(name=token.name, role=token.role, id=next(map(strawberry.ID, known), None))
