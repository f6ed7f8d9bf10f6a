from django.apps import AppConfig


class HooksRegistryConfig(AppConfig):
    name = "hooks_registry"
    default_auto_field = "django.db.models.BigAutoField"
