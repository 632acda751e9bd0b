"""One self-contained HTML file, from saved results."""
