import pytest
from simulated_stations import stations

from moorage import codec


@pytest.fixture(scope="session")
def past():
    return stations(800).iloc[:400]


@pytest.fixture(scope="session")
def later():
    return stations(800).iloc[400:]


@pytest.fixture(scope="session")
def model(past):
    return codec.train(past, max_error=0.1)


@pytest.fixture(scope="session")
def packets(model, later):
    return tuple(codec.encode(model, later, key_interval=32))
