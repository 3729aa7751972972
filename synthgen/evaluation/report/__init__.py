"""The HTML report: one file, with its charts, styles and script inside."""
