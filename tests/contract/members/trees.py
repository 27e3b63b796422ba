import numpy as np
import pyarrow as pa

import tidemine as tm
from tests.contract.member import Member


def block(seed, size=400):
    random = np.random.default_rng(seed)
    age, plan = random.normal(40, 10, size), random.choice(list("abcdefgh")[: 2 + seed], size)
    left = (age + 9 * (plan == "a") + random.normal(0, 5, size)) > 45
    return pa.table({"age": age, "plan": plan, "left": np.where(left, "yes", "no")})


def member(name, make):
    return Member(
        name,
        make,
        blocks=lambda: [block(seed) for seed in range(6)],
        empty=lambda: block(0)[:0],
        bad=lambda: pa.table({"age": ["old"], "plan": ["a"], "left": ["no"]}),
        view=lambda model: model.result().tree_.to_dict(),
        binding={"features": ["age", "plan"], "target": "left"},
    )


MEMBERS = [
    member("TreeClassifier", lambda: tm.TreeClassifier(max_depth=4)),
    member("TreeClassifier-boat", lambda: tm.TreeClassifier("boat", max_depth=4, pruning="mdl")),
    member("HoeffdingTree", lambda: tm.HoeffdingTree(grace_period=50, delta=0.01)),
]
