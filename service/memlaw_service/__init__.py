"""The memlaw service."""
