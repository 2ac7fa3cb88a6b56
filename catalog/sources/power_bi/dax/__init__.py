"""DAX, the language of measures and of calculated columns and tables."""
