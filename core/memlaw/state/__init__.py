"""How many recurrent states a law needs: the best kernel, and a bound that no recurrence beats."""
