"""The three estimators of d, against pyelw and whittlehurst."""

import numpy as np
import pyelw
import whittlehurst

from benchmarks.timing import peak_memory, timed
from memlaw import Fractional, estimate_memory, simulate

_TEN_MILLION = """
import numpy as np, memlaw
values = memlaw.difference(np.random.default_rng(0).standard_normal(10**7), -{d})
memlaw.estimate_memory(values, method="{method}", orders={orders})
"""


def run(seed: int) -> None:
    rng = np.random.default_rng(seed)
    d = round(rng.uniform(0.05, 0.45), 3)
    print(f"  d = {d}")
    peers = {
        "local_whittle": ("pyelw", lambda values: pyelw.LW().fit(values).d_hat_),
        "whittle": ("whittlehurst", lambda values: whittlehurst.whittle(values, "arfima") - 0.5),
        "exact": ("pyelw", lambda values: pyelw.LW().fit(values).d_hat_),
    }
    for length in (10**4, 10**5, 10**6, 10**6 + 3):
        values = simulate(Fractional(d), length, seed=seed).values[0]
        for method, (name, peer) in peers.items():
            orders = None if method == "local_whittle" else (0, 0)
            ours, estimate = timed(lambda x=values, m=method, o=orders: estimate_memory(x, method=m, orders=o), 9)
            theirs, their_d = timed(lambda x=values, call=peer: call(x), 9)
            print(
                f"  {length:>9,} {method:13} {ours * 1e3:6.1f} ms, d {estimate.d:.5f}; "
                f"{name} {theirs * 1e3:.1f} ms, d {their_d:.5f}: ratio {ours / theirs:.2f}"
            )
    for method, orders in [("local_whittle", None), ("whittle", (0, 0)), ("exact", (0, 0)), ("exact", None)]:
        script = _TEN_MILLION.format(d=d, method=method, orders=orders)
        seconds, megabytes = timed(lambda each=script: peak_memory(each))
        print(f"  1e7 values, {method}, orders {orders}: {megabytes} MB and {seconds:.1f} s, with making them")
