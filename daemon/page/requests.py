"""What the page sends, checked."""

from typing import Literal, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field, ValidationError

from daemon.config.fields import Name, Section
from daemon.config.outputs import Label
from daemon.config.schema import Steadiness
from daemon.errors import SetupError
from sensors.samples import Kind

_MOST_BYTES = 32_000
LONGEST_FORCE_S = 3600


class Since(Section):
    after: float = 0
    seen: float | None = None  # None asks for no previews


class Sample(Section):
    space: Name
    kind: Kind
    device: Name


class NewSteadiness(Section):
    steady_s: Steadiness | None


class NewForce(Section):
    state: str | None
    seconds: float = Field(60, gt=0, le=LONGEST_FORCE_S)


class TakeStep(Section):
    step: Literal["begin", "hold", "end"]
    label: Label | None = None


class Named(Section):
    name: str


class FeedToken(Section):
    renew: bool = False


class Sharing(Section):
    on: bool


Form = TypeVar("Form", bound=Section)


def query(request: web.Request, form: type[Form]) -> Form:
    return form.model_validate(
        {name: request.query[name] for name in form.model_fields if name in request.query}
    )


async def body(request: web.Request, form: type[Form]) -> Form:
    return form.model_validate_json(await request.clone(client_max_size=_MOST_BYTES).read())


@web.middleware
async def explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    """What a user can put right comes back as one line."""
    try:
        return await handler(request)
    except (SetupError, PermissionError) as error:
        raise web.HTTPConflict(text=str(error)) from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the request"
        raise web.HTTPBadRequest(text=f"{where}: {first['msg'].removeprefix('Value error, ')}") from error
