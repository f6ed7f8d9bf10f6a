import os
from itertools import product

from hooks_registry.facts.disk import Disk


def test_a_real_path_is_the_systems_however_it_is_spelt(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for name, target in {"up": "..", "deep": "a/b", "root": "/", "gone": tmp_path / "no"}.items():
        (tmp_path / name).symlink_to(target)
    for steps in product(["", ".", "..", "a", "up", "deep", "root", "gone"], repeat=3):
        path = "/".join([str(tmp_path), *steps])
        assert Disk().real_path(path) == os.path.realpath(path), path
