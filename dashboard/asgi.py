"""The ASGI application: pages, API and sockets."""

import os
from importlib import import_module

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.utils.module_loading import import_string

from dashboard.admission import Admission

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
http = get_asgi_application()

# These import models, so they load only now that Django is set up.
signed_in = import_string("dashboard.accounts.sockets.signed_in")
routes = import_module("dashboard.sockets.routing").websocket_urlpatterns

application = Admission(
    ProtocolTypeRouter({"http": http, "websocket": signed_in(URLRouter(routes))})
)
