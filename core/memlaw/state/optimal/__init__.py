"""The best linear recurrence of each size, and a bound that none of that size beats (Thm. 1)."""
