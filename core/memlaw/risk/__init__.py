"""The excess risk of any candidate kernel under a law."""
