import subprocess
import sys

ALL_BUT_THE_GATE = """
import sys
from rootward import stats

outcomes = [True] * 50 + [False] * 50
stats.watch_outcomes(outcomes, outcomes)
stats.find_shift(outcomes)
stats.find_associations(outcomes, [{outcome} for outcome in outcomes])
stats.provable_gain(30)
print(sorted({"numpy", "scipy"} & sys.modules.keys()))
"""


def test_only_the_gate_loads_numpy_or_scipy():
    loaded = subprocess.check_output([sys.executable, "-c", ALL_BUT_THE_GATE], text=True)
    assert loaded.strip() == "[]"
