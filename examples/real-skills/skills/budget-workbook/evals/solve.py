import csv
from pathlib import Path

from openpyxl import Workbook

workbook = Workbook()
sheet = workbook.active
sheet.title = "Budget"
sheet.append(["Item", "Quantity", "Unit price", "Cost"])
lines = next(Path().glob("*.csv")).read_text(encoding="utf-8").splitlines()
for row, cost in enumerate(csv.DictReader(lines), 2):
    sheet.append([cost["item"], int(cost["quantity"]), float(cost["unit_price"]), f"=B{row}*C{row}"])
sheet.append(["Total", None, None, f"=SUM(D2:D{sheet.max_row})"])
workbook.save("budget.xlsx")
print("The budget is in budget.xlsx.")
