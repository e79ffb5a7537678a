"""pytest -m benchmark -s"""

import statistics
import time

import pytest
from sqlalchemy import insert

from aries.tools.daily.tables import TaskRow
from support.stores import open_store

pytestmark = pytest.mark.benchmark


async def test_completing_a_task_costs_the_same_among_5000_as_among_500(project, tools):
    async def seconds_with(first, last):
        """Every other task is a part of the one before it, and that one repeats."""
        whole = {"due": "2030-01-01", "repeat": "FREQ=WEEKLY", "parent": None}
        rows = [
            {"id": n, "title": f"Task {n}", "project": "Home", "created": "2027-01-01", "depends_on": []}
            | (whole if n % 2 else {"due": None, "repeat": "", "parent": n - 1})
            for n in range(first, last)
        ]
        async with await open_store(project) as store:
            await store.write(lambda connection: connection.execute(insert(TaskRow), rows))
        times = []
        for n in range(first, first + 60, 2):
            began = time.process_time()
            assert (await tools("tasks_complete", task_id=n)).ok
            times.append(time.process_time() - began)
        return statistics.median(times)

    few, many = await seconds_with(1, 501), await seconds_with(1001, 5471)
    print(f"{few * 1000:.1f} ms among 500, {many * 1000:.1f} ms among 5,000: {many / few:.2f} times")
    assert many <= 1.5 * few
