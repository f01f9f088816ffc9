workspace: evals/shop
solution: evals/solve.sh
evals:
  - id: tax
    prompt: The tax on some orders is a cent short. Fix it.
    assertions:
      - type: command
        text: The hidden test passes
        command: python3 -m unittest test_prices.Prices.test_tax
        files: [evals/hidden/test_prices.py]
  - id: discount
    prompt: test_discount fails. Make it pass.
    assertions:
      - type: command
        text: The hidden test passes
        command: python3 -m unittest test_prices.Prices.test_discount
        files: [evals/hidden/test_prices.py]
  - id: instalments
    prompt: Customers who pay in instalments pay too little. Fix prices.py.
    assertions:
      - type: command
        text: The hidden test passes
        command: python3 -m unittest test_prices.Prices.test_instalments
        files: [evals/hidden/test_prices.py]
