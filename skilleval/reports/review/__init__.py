"""`skilleval review`: pages that take people's labels and comments."""
