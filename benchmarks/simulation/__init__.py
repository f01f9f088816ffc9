"""How often the verdicts are wrong, on simulated skills whose true effect is known.

    python -m benchmarks.simulation [--trials N]

It draws pass-or-fail verdicts and hands them to the product's own statistics, thousands of
evaluations at a time. It exits 1 if a target is missed.
"""
