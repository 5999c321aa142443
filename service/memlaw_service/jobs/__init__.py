"""The life of a job, and the stores that hold it. Nothing here knows HTTP or what a line means."""
