"""Total a CSV of expenses by account, in cents, and write the result as JSON."""

import argparse
import csv
import json
import re
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path


def fault_of(row, receipts):
    if not row["receipt"]:
        return "no receipt"
    if row["receipt"] in receipts:
        return "duplicate"
    return None if re.fullmatch(r"-?\d[\d,]*(\.\d\d?)?", row["amount"]) else "no amount"


def build_report(rows, accounts):
    totals, receipts, left_out = Counter(), set(), []
    for line, row in enumerate(rows, start=2):
        if reason := fault_of(row, receipts):
            left_out.append({"line": line, "reason": reason})
        else:
            receipts.add(row["receipt"])
            totals[accounts[row["category"]]] += int(Decimal(row["amount"].replace(",", "")) * 100)
    return {
        "total_cents": sum(totals.values()),
        "accounts": dict(sorted(totals.items())),
        "left_out": left_out,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expenses", type=Path)
    parser.add_argument("report", type=Path)
    parser.add_argument("--account", action="append", default=[], metavar="CATEGORY=CODE")
    arguments = parser.parse_args()
    accounts = dict(pair.split("=", 1) for pair in arguments.account)
    with arguments.expenses.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    if unknown := sorted({row["category"] for row in rows} - accounts.keys()):
        sys.exit(f"No --account for: {', '.join(unknown)}")
    report = json.dumps(build_report(rows, accounts), indent=2)
    arguments.report.write_text(report + "\n", encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
