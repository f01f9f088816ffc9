"""What is in a workbook, a Word file, a deck, a PDF or a picture, read under limits."""
