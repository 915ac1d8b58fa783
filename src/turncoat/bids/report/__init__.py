"""Findings as people read them: leads in words and pictures, a page, and tables."""
