"""What the page changes in a space."""

import asyncio
from dataclasses import asdict

from aiohttp import web

from daemon.errors import SetupError
from daemon.page.board import Board
from daemon.page.parts import Parts
from daemon.page.requests import Named, NewForce, NewSteadiness, TakeStep, body
from daemon.page.takes import Takes
from daemon.page.teacher import Teacher
from daemon.page.views import space_of
from daemon.service.tuning import Drawn
from fusionnet.states import State


class Controls:
    def __init__(self, parts: Parts, board: Board) -> None:
        self._parts, self._board = parts, board
        self._takes = Takes(parts.config.installation.takes, parts.worker, parts.crew)
        self._teacher = Teacher(parts.config, parts.crew)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/steadiness", self._steadiness),
            web.post("/api/regions", self._regions),
            web.post("/api/force", self._force),
            web.get("/api/teaching", self._teaching),
            web.post("/api/take", self._take),
            web.post("/api/delete-take", self._delete_take),
            web.post("/api/train", self._train),
            web.post("/api/model", self._model),
            web.post("/api/forget", self._forget),
        ]

    async def _steadiness(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        await self._parts.tuning.set_steadiness(space, (await body(request, NewSteadiness)).steady_s)
        self._parts.worker.tune(space)
        return web.json_response({})

    async def _regions(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        await self._parts.tuning.set_regions(space, await body(request, Drawn))
        self._parts.worker.tune(space)
        return web.json_response({})

    async def _force(self, request: web.Request) -> web.Response:
        (space, own), new = space_of(request, self._board), await body(request, NewForce)
        if new.state not in (None, State.Idle.name, *own.reading.probabilities):
            raise SetupError(f"the model's states are {', '.join(own.reading.probabilities)}")
        await self._parts.tuning.force(space, new.state, new.seconds)
        self._parts.republish(space)
        asyncio.get_running_loop().call_later(new.seconds, self._parts.republish, space)
        return web.json_response({})

    async def _teaching(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        job = asdict(own) if (own := self._teacher.job) and own.space == space else None
        takes = list(map(asdict, (await self._takes.of(space)).values()))
        models = await asyncio.to_thread(self._teacher.models)
        return web.json_response({"takes": takes, "models": models, "job": job})

    async def _take(self, request: web.Request) -> web.Response:
        (space, own), new = space_of(request, self._board), await body(request, TakeStep)
        if new.step == "end":
            await self._takes.end(space)
        elif new.step == "begin":
            if (wishes := self._parts.config.recordings).encrypt_to or wishes.anonymise:
                raise SetupError("takes are kept plain, which the config's [recordings] rules out here")
            if not new.label:
                raise SetupError("name the state first")
            if not own.reading.has_input:
                raise SetupError("there is nothing to record; connect a sensor first")
            self._takes.begin(space, new.label)
        return web.json_response({"rolling": self._takes.hold(space)})

    async def _delete_take(self, request: web.Request) -> web.Response:
        await self._takes.delete(space_of(request, self._board)[0], (await body(request, Named)).name)
        return web.json_response({})

    async def _train(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        takes = {path: take.label for path, take in (await self._takes.of(space)).items() if take.label}
        if len(set(takes.values())) < 2:
            raise SetupError("record two states or more, so that there is something to tell apart")
        self._teacher.start(space, list(takes))
        return web.json_response({})

    async def _forget(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        return web.json_response(
            {"text": self._parts.roster.forget(space, (await body(request, Named)).name)}
        )

    async def _model(self, request: web.Request) -> web.Response:
        space, _ = space_of(request, self._board)
        return web.json_response(
            {"text": await self._parts.commands.switch(space, (await body(request, Named)).name)}
        )
