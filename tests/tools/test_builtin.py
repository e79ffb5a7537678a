import subprocess
import sys

from aries.tools.builtin import TOOL_GROUPS


def test_each_group_has_the_tools_that_it_leads_with_and_none_twice():
    groups = {group: [tool.name for tool in group.load()] for group in TOOL_GROUPS}
    assert all(set(group.leads) <= set(names) for group, names in groups.items())
    everything = [name for names in groups.values() for name in names]
    assert len(everything) == len(set(everything))


def test_a_package_imports_none_of_its_tools_until_they_are_asked_for():
    program = "import sys; from aries.tools import assistant, calendar, email, research, tasks; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "aries.tools.research" in loaded and "pydantic" not in loaded
