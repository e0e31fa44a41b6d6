"""A judged run as text, JSON, CSV, Markdown, JUnit or HTML."""
