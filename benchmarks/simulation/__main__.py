import argparse
import sys

from benchmarks.simulation.figures import figures
from benchmarks.simulation.trials import grid


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the error rates of skilleval's verdicts.")
    parser.add_argument("--trials", type=int, default=1000, help="evaluations for each setting")
    settings = list(grid((2, 3, 5, 10, 30), (1, 2, 4, 6), (0.1, 0.3, 0.5, 0.7, 0.9)))
    missed = False
    for figure in figures(settings, (1, 2, 3, 5, 10), parser.parse_args().trials):
        mark = "MISSED" if not figure.met else "over" if figure.value > figure.aim else "ok"
        print(f"{figure.value:7.2%}  {mark:6}  {figure.name}  {figure.where}", flush=True)
        missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
