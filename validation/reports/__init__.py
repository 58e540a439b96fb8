"""A report as terminal text, JSON, JUnit XML and HTML."""
