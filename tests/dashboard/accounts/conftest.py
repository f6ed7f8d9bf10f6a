import pytest
from django.test import Client

from dashboard.accounts.models import User
from dashboard.accounts.services import create_token


@pytest.fixture
def operator(admin):
    return User.objects.create(username="operator", role="operator", password="!")


@pytest.fixture
def viewer(admin):
    return User.objects.create(username="viewer", role="viewer", password="!")


@pytest.fixture
def api_of(db):
    return lambda user: Client(headers={"Authorization": f"Bearer {create_token(user=user)}"})
