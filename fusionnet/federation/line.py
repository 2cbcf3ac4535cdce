"""A site's end of Flower's Fleet API."""

import logging
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from flwr.app import Message
from flwr.app.message import remove_content_from_message
from flwr.common.constant import HEARTBEAT_MIN_INTERVAL
from flwr.common.serde import message_to_proto
from flwr.proto import fleet_pb2, heartbeat_pb2, message_pb2, node_pb2
from flwr.supercore.inflatable import inflatable_protobuf_utils as calls
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import ObjectPullError, pull_and_inflate_object_from_tree
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from fusionnet.errors import FederationError

log = logging.getLogger(__name__)

_POLL_S = (0.03, 0.5)  # after a message, and when none has come for a while
_HEARTBEAT_S = 3
_ONLINE_S = 2 * HEARTBEAT_MIN_INTERVAL + 2  # for which Flower takes a killed site to be there still


class Line:
    def __init__(
        self, address: str, authority_pem: str, key: EllipticCurvePrivateKey, patience_s: float
    ) -> None:
        trust = ssl.create_default_context(cadata=authority_pem)
        trust.check_hostname = False  # the authority vouches for the coordinator alone, wherever it is
        signer = NodeAuthHttpInterceptor(key, key.public_key())
        self._client = FleetHttpClient(f"https://{address}", interceptors=[signer], verify=trust)
        self._address, self._key, self._patience_s = (
            address,
            public_key_to_bytes(key.public_key()),
            patience_s,
        )
        self._node, self._closed = node_pb2.Node(), threading.Event()

    def open(self) -> int:
        """Returns this site's number."""
        request = fleet_pb2.ActivateNodeRequest(
            public_key=self._key, heartbeat_interval=HEARTBEAT_MIN_INTERVAL
        )
        until_s = None
        while not self._node.node_id:
            try:
                self._node.node_id = self._call(self._client.ActivateNode, request).node_id
            except httpx.HTTPStatusError as error:
                if not until_s:
                    log.info("the coordinator does not let this site in; trying for %d s", _ONLINE_S)
                if time.monotonic() > (until_s := until_s or time.monotonic() + _ONLINE_S):
                    raise FederationError(
                        "the coordinator does not know this invitation, or another site is using it"
                    ) from error
                time.sleep(1)
        threading.Thread(target=self._beat, daemon=True).start()
        return int(self._node.node_id)

    def close(self, last_word: Message | None = None) -> None:
        self._patience_s = 0
        with suppress(FederationError):
            if last_word:
                self.send(last_word)
                time.sleep(1)  # Flower drops the answer of a site that has left
        self._closed.set()
        with suppress(httpx.HTTPError):
            self._client.DeactivateNode(fleet_pb2.DeactivateNodeRequest(node_id=self._node.node_id))
        self._client.close()

    def receive(self) -> Message:
        wait_s, node = _POLL_S[0], self._node
        while True:
            pulled = self._call(self._client.PullMessages, fleet_pb2.PullMessagesRequest(node=node))
            if pulled.messages_list:
                metadata = pulled.messages_list[0].metadata
                pull = calls.make_pull_object_fn_protobuf(
                    lambda request: self._call(self._client.PullObject, request), node, metadata.run_id
                )
                with suppress(ObjectPullError):  # the coordinator has stopped waiting for the answer
                    message: Message = pull_and_inflate_object_from_tree(
                        pulled.message_object_trees[0], pull, lambda _: None
                    )
                    vars(message.metadata)["_message_id"] = metadata.message_id
                    return message
            time.sleep(wait_s := min(1.3 * wait_s, _POLL_S[1]))

    def send(self, reply: Message) -> None:
        with no_object_id_recompute():
            vars(reply.metadata)["_message_id"] = reply.object_id
            bare = message_to_proto(remove_content_from_message(reply) if reply.has_content() else reply)
            request = fleet_pb2.PushMessagesRequest(
                node=self._node, messages_list=[bare], message_object_trees=[get_object_tree(reply)]
            )
            pushed, run_id = self._call(self._client.PushMessages, request), reply.metadata.run_id
            for name, part in get_all_nested_objects(reply).items():
                if name in pushed.objects_to_push:
                    piece = message_pb2.PushObjectRequest(
                        node=self._node,
                        run_id=run_id,
                        session_id=pushed.session_id,
                        object_id=name,
                        object_content=part.deflate(),
                    )
                    self._call(self._client.PushObject, piece)

    def _beat(self) -> None:
        request = heartbeat_pb2.SendNodeHeartbeatRequest(
            node=self._node, heartbeat_interval=HEARTBEAT_MIN_INTERVAL
        )
        while not self._closed.wait(_HEARTBEAT_S):
            with suppress(httpx.HTTPError, RuntimeError):  # the next call that matters says why
                self._client.SendNodeHeartbeat(request)

    def _call(self, method: Callable[[Any], Any], request: object) -> Any:
        until_s, who = None, f"the coordinator at {self._address}"
        while True:
            try:
                return method(request)
            except httpx.HTTPStatusError as error:
                if error.response.status_code == httpx.codes.UNAUTHORIZED:
                    why = "it has started anew, or one of the two clocks is wrong"
                    raise FederationError(f"{who} refuses this site; {why}") from error
                if self._node.node_id:
                    raise FederationError(f"{who} failed ({error.response.status_code})") from error
                raise
            except httpx.TransportError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise FederationError(f"{who} is not the one that made this invitation") from error
                if not until_s:
                    log.info("waiting for %s", who)
                if time.monotonic() > (until_s := until_s or time.monotonic() + self._patience_s):
                    raise FederationError(f"{who} cannot be reached ({error})") from error
                time.sleep(0.5)
