"""Handlers that bind the contract to the mathematics. Nothing here knows HTTP."""
