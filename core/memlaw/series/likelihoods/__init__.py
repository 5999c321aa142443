"""How well a law fits a series: Whittle's likelihood for the search, and the exact one for the answer."""
