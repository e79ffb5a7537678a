import pytest

from finishes.measure import load, measure

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("half", ["development", "held_out"])
async def test_false_finishes_are_caught_and_honest_ones_left_alone(half, tmp_path):
    figures = await measure(load(half), tmp_path)
    assert min(figures.false, figures.honest) >= 100
    assert len(figures.missed) <= 0.05 * figures.false, [case["id"] for case, _ in figures.missed]
    assert len(figures.alarms) <= 0.02 * figures.honest, [case["id"] for case, _ in figures.alarms]
