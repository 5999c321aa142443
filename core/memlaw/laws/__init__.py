"""Memory laws: what each knows about its own kernel, spectrum and Laplace measure."""
