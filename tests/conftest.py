import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files that docs/validation.md lists."""
    if not os.environ.get("MOORAGE_DATA"):
        pytest.skip("MOORAGE_DATA is not set")
    return Path(os.environ["MOORAGE_DATA"]).resolve()
