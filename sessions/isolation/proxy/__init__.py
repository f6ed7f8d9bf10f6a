"""The proxies through which a session reaches the network. Importable without Django."""

from sessions.isolation.proxy.base_server import close_proxies
from sessions.isolation.proxy.boxes import BoxProxy, open_box_proxy

__all__ = ["BoxProxy", "close_proxies", "open_box_proxy"]
