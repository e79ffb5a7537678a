import pytest


@pytest.fixture(autouse=True)
def small(model):
    model.catalog["/api/show"]["model_info"]["general.parameter_count"] = 1_500_000_000
