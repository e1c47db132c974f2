"""Every command, flag, name, parameter and attribute of the first release is still there. More may be added."""

import json
import shutil
import sys
from pathlib import Path


def test_the_surface_is_at_least_the_released_one(released):
    shutil.copy(Path(__file__).with_name("surface.py"), released.path)
    released.execute(sys.executable, "surface.py", "now.json", "surface.json").expect(0)
    old, now = (json.loads(Path(name).read_text(encoding="utf-8")) for name in ("surface.json", "now.json"))

    def requirements(facts):
        return {fact for fact in facts if fact.startswith("requires ")}

    broken = []
    for path, facts in old.items():
        found = set(now.get(path, ()))
        broken += [f"{path}: lost '{fact}'" for fact in sorted(set(facts) - requirements(facts) - found)]
        broken += [f"{path}: now {fact}" for fact in sorted(requirements(found) - requirements(facts))]
    assert not broken, "\n".join(broken)
