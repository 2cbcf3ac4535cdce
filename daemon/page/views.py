"""What the page reads."""

import asyncio
import secrets
import time
from dataclasses import asdict
from datetime import date, timedelta

from aiohttp import web

from daemon.page.board import Board, Latest
from daemon.page.parts import Parts
from daemon.page.previews import Previews
from daemon.page.requests import Since, query

_DAYS_SHOWN = 31


def space_of(request: web.Request, board: Board) -> tuple[str, Latest]:
    if not (own := board.spaces.get(space := request.query.get("space", ""))):
        raise web.HTTPNotFound(text="This space has no sensor yet.")
    return space, own


class Views:
    def __init__(self, parts: Parts, board: Board) -> None:
        self._parts, self._board, self._previews = parts, board, Previews(parts.worker)
        self._run = secrets.token_hex(4)  # by which a page knows that the daemon has started again

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/spaces", self._spaces),
            web.get("/api/live", self._live),
            web.get("/api/state", self._state),
            web.get("/api/picture", self._picture),
            web.get("/api/details", self._details),
            web.get("/api/visits", self._days),
            web.get("/api/{table:days|visits}.csv", self._csv),
        ]

    async def _spaces(self, request: web.Request) -> web.Response:
        after_s = query(request, Since).after
        spaces = [
            {
                "name": name,
                "reading": vars(own.reading),
                "timeline": own.timeline(after_s),
                "devices": [{"name": one["name"], "verdict": one["verdict"]} for one in own.device_words()],
                "previews": self._previews.is_open(name),
            }
            for name, own in sorted(self._board.spaces.items())
        ]
        return web.json_response({"run": self._run, "now": time.monotonic(), "spaces": spaces})

    async def _live(self, request: web.Request) -> web.Response:
        (space, own), since = space_of(request, self._board), query(request, Since)
        previews, seen = ({}, 0.0) if since.seen is None else self._previews.since(space, since.seen)
        return web.json_response(
            {
                "run": self._run,
                "now": time.monotonic(),
                "reading": vars(own.reading),
                "timeline": own.timeline(since.after),
                "previews": previews,
                "seen": seen,
            }
        )

    async def _state(self, request: web.Request) -> web.Response:
        """All that a sensor's link may know."""
        own = self._board.spaces.get(request.query.get("space", ""))
        return web.json_response({"state": own and own.reading.state})

    async def _picture(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        jpeg = await self._previews.picture(space, request.query.get("device", ""))
        return web.Response(body=jpeg, content_type="image/jpeg", status=200 if jpeg else 204)

    async def _details(self, request: web.Request) -> web.Response:
        (space, own), parts = space_of(request, self._board), self._parts
        forced, configured = parts.tuning.forced(space), parts.config.pipeline(space)
        return web.json_response(
            {
                "devices": own.device_words(),
                "health": own.health,
                "troubles": parts.troubles(space),
                "steady_s": parts.tuning.settings(space).steady_s,
                "configured": {
                    "steady_s": configured.steady_s,
                    "ignore": list(map(asdict, configured.ignore)),
                    "watch": list(map(asdict, configured.watch)),
                },
                "regions": parts.tuning.of(space).regions.model_dump(),
                "forced": forced and {"state": forced[0].state, "left_s": forced[0].for_s - forced[1]},
                "cues": [
                    {"ago_s": time.monotonic() - at_s, "text": text}
                    for at_s, name, text in reversed(parts.cues.recent)
                    if name == space
                ],
            }
        )

    async def _days(self, request: web.Request) -> web.Response:
        visits, since = self._parts.visits, date.today() - timedelta(days=_DAYS_SHOWN - 1)
        await visits.save()
        days = await asyncio.to_thread(visits.ledger.days, request.query.get("space"), since.isoformat())
        return web.json_response({"on": visits.is_on, "days": [asdict(day) for day in reversed(days)]})

    async def _csv(self, request: web.Request) -> web.Response:
        visits, table = self._parts.visits, request.match_info["table"]
        await visits.save()
        make = visits.ledger.days_csv if table == "days" else visits.ledger.visits_csv
        text = await asyncio.to_thread(make, request.query.get("space"))
        # Without the mark, Excel reads accents in another encoding.
        return web.Response(body=text.encode("utf-8-sig"), content_type="text/csv", charset="utf-8")
