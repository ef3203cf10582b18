"""After a change that is meant, `make screenshots` records these anew."""

import pytest

from tests.console import stage
from tests.console.scenes import SCENES


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
@pytest.mark.parametrize("name", SCENES)
def test_scene(snap_compare, theatre, name, size):
    scene = SCENES[name]
    assert snap_compare(
        theatre.app(scene),
        terminal_size=size,
        run_before=lambda pilot: stage.press(pilot, *scene.keys.split()),
    )
