"""Other tools' suites, read where their authors keep them."""
