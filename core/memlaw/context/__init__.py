"""What a finite window of the past costs."""
