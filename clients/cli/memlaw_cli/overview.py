"""What `memlaw --help` prints. It is plain text, because loading the commands takes longer than numpy does."""

OVERVIEW = """\
Usage: memlaw COMMAND [OPTIONS]

What long memory costs: the states, context and stability margin that a forecast
risk needs.

Budgets, for a law or a file
  plan          All three for one tolerance. Start here.
  state         The best kernels of each size, and bounds that none can beat
  context       What a finite window costs, and its best weights
  stability     What a contraction costs
  risk          The excess risk of any kernel
  information   KL divergences, Fisher information and their expansions

Series
  estimate      The memory of a series, with its uncertainty
  forecast      Forecasts with intervals, exact or streaming
  backtest      Out-of-sample errors beside the usual rivals
  difference    A fractional difference, or its inverse
  simulate      Exact Gaussian paths of a law
  multivariate  Several series with shared heads and subspaces

Models
  audit         What a trained layer's timescales can reach
  export        A kernel as the parameters of scipy, S4D, Mamba or an LRU
  sweep         Train a grid of sequence models on the service
  figure        Draw one of the paper's two figures

The service
  serve         Start it, with its web page
  worker        Start a Celery worker
  batch         Run a file of requests as one job
  jobs          List, read, cancel and delete jobs

Examples
  memlaw plan levels.csv
  memlaw plan --d 0.3 --tolerance 1e-6 --plot plan.png

memlaw COMMAND --help gives a command's options, and memlaw --version the version."""
