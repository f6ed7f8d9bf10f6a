from django.urls import path
from django.views.generic import TemplateView

_page = TemplateView.as_view(template_name="base.html")
urlpatterns = [
    path("", _page, name="runs"),
    path("runs/<uuid:run_id>", _page, name="run"),
    path("denials", _page, name="denials"),
]
