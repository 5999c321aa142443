"""Replies in, pictures out. Only `render` imports matplotlib."""
