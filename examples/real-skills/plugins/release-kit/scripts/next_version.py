"""Odd minor numbers are for test builds, so a release with a feature goes to the next even one."""

import sys

current, kind = sys.argv[1:]
major, minor, patch = map(int, current.split("."))
print(f"{major}.{minor + 2 - minor % 2}.0" if kind == "feature" else f"{major}.{minor}.{patch + 1}")
