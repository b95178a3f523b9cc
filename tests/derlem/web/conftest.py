import pytest
from fastapi.testclient import TestClient

from derlem.web.app import create_app


@pytest.fixture
def create_client(project, database):
    return lambda: TestClient(create_app(project, database), "http://127.0.0.1:8000")


@pytest.fixture
def client(create_client):
    return create_client()
