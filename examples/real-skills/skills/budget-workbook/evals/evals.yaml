environment:
  python: [openpyxl==3.1.5]
solution: evals/solve.py
common_assertions:
  - {type: file_contains, text: Costs are formulas, path: budget.xlsx, pattern: '=B2\*C2'}
  - {type: file_not_contains, text: No cell holds an error, path: budget.xlsx, pattern: '#(REF|VALUE|DIV/0)!'}
evals:
  - id: offsite
    prompt: Make budget.xlsx for the offsite from offsite.csv.
    files: [evals/files/offsite.csv]
    assertions:
      - {type: file_contains, text: The total covers every row, path: budget.xlsx, pattern: 'SUM\(D2:D4\)'}
  - id: hardware
    prompt: Finance wants hardware.csv as a workbook. Call it budget.xlsx.
    files: [evals/files/hardware.csv]
    assertions:
      - {type: file_contains, text: The total covers every row, path: budget.xlsx, pattern: 'SUM\(D2:D3\)'}
  - id: fair
    prompt: What will the trade fair cost? Put fair.csv into budget.xlsx.
    files: [evals/files/fair.csv]
    assertions:
      - {type: file_contains, text: The total covers every row, path: budget.xlsx, pattern: 'SUM\(D2:D5\)'}
