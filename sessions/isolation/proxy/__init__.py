"""The proxies through which a session reaches the network. Importable without Django."""

from sessions.isolation.proxy.boxes import BoxProxy, open_box_proxy
from sessions.isolation.proxy.listening import close_proxies

__all__ = ["BoxProxy", "close_proxies", "open_box_proxy"]
