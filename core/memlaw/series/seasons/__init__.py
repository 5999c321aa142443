"""What a calendar and regressors explain: the periods, their fixed profiles, and how they wander."""
