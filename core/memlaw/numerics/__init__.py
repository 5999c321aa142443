"""Special functions, quadrature and searches. Nothing here knows about memory laws."""
