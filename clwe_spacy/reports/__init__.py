"""Self-contained HTML reports with plots, and the page templates that they share."""
