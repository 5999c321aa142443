"""What a stability margin costs."""
