"""Training sweeps, as far as they need no torch: from a request to stacks of runs, and from runs to rows."""
