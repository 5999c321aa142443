"""The three models of App. G, and their training. Only this package imports torch."""
