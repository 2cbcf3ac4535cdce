"""The coordinator's end of Flower's Fleet API: TLS, sites known by their keys, and nothing else.

Flower's own launchers also send code for the sites to run. Here each site runs only what it has installed.
"""

import logging
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import uvicorn
from fastapi import FastAPI
from flwr.app import Message
from flwr.app.message import remove_content_from_message
from flwr.common.constant import NOOP_ACCOUNT_NAME, NOOP_FLWR_AID, SUPERLINK_NODE_ID
from flwr.server.superlink.linkstate import LinkStateFactory
from flwr.supercore.constant import FLWR_IN_MEMORY_DB_NAME, NOOP_FEDERATION_ID, TaskType
from flwr.supercore.error import http_error_translator
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    iterate_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents
from flwr.supercore.object_store import ObjectStoreFactory
from flwr.supercore.protobuf.translation import ProtobufTranslationMiddleware
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.federation import NoOpFederationManager
from flwr.superlink.grid.inmemory_grid import InMemoryGrid
from flwr.superlink.routers.fleet.node_auth import NodeAuthMiddleware
from flwr.superlink.routers.fleet.router import router
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

log = logging.getLogger(__name__)

_POLL_S = 0.02


class Fleet(InMemoryGrid):
    """Flower's grid for a state in this process, with contents in the store from which sites pull them."""

    def __init__(self, public_keys: Mapping[str, bytes]) -> None:
        self.factory = LinkStateFactory(FLWR_IN_MEMORY_DB_NAME, NoOpFederationManager(), ObjectStoreFactory())
        super().__init__(self.factory)
        state = self.state
        self.names = {
            state.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, key, 10): name
            for name, key in public_keys.items()
        }
        self._withdrawals: dict[int, str] = {}  # when each such site had connected
        run_id = state.create_run(
            None, None, None, {}, NOOP_FEDERATION_ID, None, NOOP_FLWR_AID, TaskType.SERVER_APP
        )
        self.set_run(run := state.get_run_info(run_ids=[run_id])[0])
        self.task = task = cast(int, run.primary_task_id)
        TaskIdentity.run_id, TaskIdentity.task_id, TaskIdentity.node_id = run_id, task, SUPERLINK_NODE_ID
        state.claim_task(task)
        state.activate_task(task)

    @property
    def withdrawn(self) -> set[int]:
        """Until it connects again."""
        return {node for node, then in self._withdrawals.items() if self._connected_at(node) == then}

    @property
    def present(self) -> set[int]:
        return set(self.get_node_ids()) - self.withdrawn

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> list[Message]:
        """Whoever has not answered by then, or is gone, is left out and named."""
        waiting, replies = {self._put(message): message.metadata.dst_node_id for message in messages}, []
        until_s, arriving = time.monotonic() + (timeout or float("inf")), dict[str, Message]()
        connected = {node: self._connected_at(node) for node in waiting.values()}
        while waiting:
            time.sleep(_POLL_S)
            present = set(self.get_node_ids())
            for begun in self.state.get_message_res(waiting.keys() - arriving.keys(), self.run.run_id):
                arriving[begun.metadata.reply_to_message_id] = begun
            for asked, node in list(waiting.items()):
                reply = self._whole(arriving[asked]) if asked in arriving else None
                if reply and reply.has_error():
                    log.warning("%s withdraws: %.200r", self.names[node], reply.error.reason)
                    self._withdrawals[node] = self._connected_at(node)
                elif reply:
                    replies.append(reply)
                elif (
                    node in present
                    and self._connected_at(node) == connected[node]
                    and time.monotonic() < until_s
                ):
                    continue
                else:
                    log.warning("%s gave no answer, and is left out for now", self.names[node])
                self._forget(asked, arriving.pop(asked, None))
                del waiting[asked]
        return replies

    def _connected_at(self, node: int) -> str:
        return str(self.state.get_node_info(node_ids=[node])[0].last_activated_at)

    def _put(self, message: Message) -> str:
        state, run_id = self.state, self.run.run_id
        session = state.start_session(run_id)
        with no_object_id_recompute():
            vars(message.metadata)["_message_id"] = message.object_id
            _, missing = state.store_message_and_object_tree(
                remove_content_from_message(message), get_object_tree(message), session
            )
            for name, part in get_all_nested_objects(message).items():
                if name in missing:
                    state.store_object(run_id, session, name, part.deflate())
        return str(message.metadata.message_id)

    def _whole(self, reply: Message) -> Message | None:
        """None while parts of it are on their way, and for what Flower makes up for a site that is gone."""
        store, name = self.state.object_store, reply.metadata.message_id
        if reply.metadata.src_node_id == SUPERLINK_NODE_ID or name not in store:
            return None
        parts = {
            tree.object_id: store.get(tree.object_id) or b""
            for tree in iterate_object_tree(store.get_object_tree(name))
        }
        return cast(Message, inflate_object_from_contents(name, parts)) if all(parts.values()) else None

    def _forget(self, asked: str, reply: Message | None) -> None:
        self.state.delete_messages({asked})
        for name in (asked, *([reply.metadata.message_id] if reply else [])):
            self.state.object_store.delete(name)


@contextmanager
def serving(fleet: Fleet, listener: socket.socket, certificate: Path) -> Iterator[None]:
    layers = [
        Middleware(BaseHTTPMiddleware, dispatch=http_error_translator),
        Middleware(ProtobufTranslationMiddleware),
        Middleware(NodeAuthMiddleware),
    ]
    app = FastAPI(openapi_url=None, middleware=layers)
    app.state.linkstate_factory, app.state.enable_supernode_auth = fleet.factory, True
    app.include_router(router)
    settings = uvicorn.Config(
        app,
        ssl_certfile=str(certificate),
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    server, stop = uvicorn.Server(settings), threading.Event()

    def keep_the_run() -> None:
        while not stop.wait(10):
            fleet.state.acknowledge_task_heartbeat(fleet.task)

    threads = [
        threading.Thread(target=job, daemon=True) for job in (lambda: server.run([listener]), keep_the_run)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        stop.set()
        for thread in threads:
            thread.join()
