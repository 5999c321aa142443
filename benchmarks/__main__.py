import argparse
import importlib
import os
import secrets

# Every contender gets one core. This must precede the import of numpy.
os.environ["OMP_NUM_THREADS"] = "1"

NAMES = [
    "operations",
    "state",
    "brackets",
    "compress",
    "designer",
    "gaps",
    "spectra",
    "estimators",
    "coverage",
    "choice",
    "autoarima",
    "seasons",
    "lookback",
    "panels",
    "multivariate",
    "checkpoints",
    "http",
    "page",
    "jobs",
    "strain",
    "sharing",
    "limits",
    "sweeps",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="draws the parameters")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    for name in arguments.names or NAMES:
        print(f"\n{name}")
        importlib.import_module(f"benchmarks.{name}").run(arguments.seed)
