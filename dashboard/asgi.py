"""The ASGI application: pages, API and sockets."""

import os
from importlib import import_module
from typing import Any, cast

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path
from django.utils.module_loading import import_string

from dashboard.server.admission import Admission, no_such_socket
from dashboard.server.static_files import with_static_files

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
http = with_static_files(get_asgi_application())

# These import models, so they load only now that Django is set up.
signed_in = import_string("dashboard.accounts.sockets.signed_in")
http = import_string("dashboard.server.kept_threads.KeptThreads")(http)
routes = import_module("dashboard.server.socket_routes").websocket_urlpatterns
sockets = URLRouter([*routes, re_path("", cast(Any, no_such_socket))])

application = Admission(ProtocolTypeRouter({"http": http, "websocket": signed_in(sockets, routes)}))
