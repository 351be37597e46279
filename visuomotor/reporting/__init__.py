"""Report pages, as HTML and as Markdown."""
