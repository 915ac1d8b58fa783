"""Replays as people see them. Each picture is laid out once, as shapes that a page and a GIF both draw."""
