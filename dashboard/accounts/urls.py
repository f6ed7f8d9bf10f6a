from django.urls import path

from dashboard.accounts import log_page, own_pages, people_pages, views

urlpatterns = [
    path("sign-in", views.sign_in, name="sign_in"),
    path("sign-in/<str:secret>", views.sign_in_link, name="sign_in_link"),
    path("sign-out", views.sign_out, name="sign_out"),
    path("join/<str:secret>", views.password_link, name="password_link"),
    path("account", own_pages.account, name="account"),
    path("account/password", own_pages.password, name="change_password"),
    path("account/tokens", own_pages.new_token, name="new_token"),
    path("account/tokens/<int:token_id>/revoke", own_pages.revoke, name="revoke_token"),
    path("settings/people", people_pages.index, name="people"),
    path("settings/people/<str:username>/role", people_pages.role, name="change_role"),
    path("settings/people/<str:username>/link", people_pages.link, name="reset_link"),
    path("settings/people/<str:username>/remove", people_pages.remove, name="remove_person"),
    path("settings/log", log_page.page, name="change_log"),
]
