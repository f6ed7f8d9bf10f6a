"""HTTP and socket clients that outwait a busy machine. Hashing one password can take seconds."""

from functools import partial

import httpx
from websockets.sync import client

PATIENCE_SECONDS = 60

_HOW = {"timeout": PATIENCE_SECONDS, "trust_env": False}
Client = partial(httpx.Client, **_HOW)
get = partial(httpx.get, **_HOW)
post = partial(httpx.post, **_HOW)
connect = partial(client.connect, open_timeout=PATIENCE_SECONDS, proxy=None)
