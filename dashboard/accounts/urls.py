from django.urls import path

from dashboard.accounts import account_views, group_views, people_views, views
from dashboard.accounts.oidc import views as oidc_views

urlpatterns = [
    path("sign-in", views.sign_in, name="sign_in"),
    path("sign-in/<str:secret>", views.sign_in_link, name="sign_in_link"),
    path("sign-out", views.sign_out, name="sign_out"),
    path("join/<str:secret>", views.password_link, name="password_link"),
    path("join/<str:secret>/connect", oidc_views.connect_by_link, name="oidc_connect_by_link"),
    path("oidc/start", oidc_views.start, name="oidc_start"),
    path("oidc/callback", oidc_views.callback, name="oidc_callback"),
    path("oidc/name", oidc_views.choose_name, name="oidc_name"),
    path("account/connect", account_views.connect, name="oidc_connect"),
    path("account", account_views.account, name="account"),
    path("account/password", account_views.password, name="change_password"),
    path("account/profile", account_views.profile, name="save_profile"),
    path("account/tokens", account_views.new_token, name="new_token"),
    path("account/tokens/<int:token_id>/revoke", account_views.revoke, name="revoke_token"),
    path("settings/people", people_views.index, name="people"),
    path("settings/people/<str:username>/role", people_views.role, name="change_role"),
    path("settings/people/<str:username>/link", people_views.link, name="reset_link"),
    path("settings/people/<str:username>/remove", people_views.remove, name="remove_person"),
    path("settings/groups", group_views.index, name="groups"),
    path("settings/groups/<str:name>/members", group_views.members, name="group_members"),
    path("settings/groups/<str:name>/delete", group_views.delete, name="delete_group"),
    path("settings/log", people_views.change_log, name="change_log"),
]
