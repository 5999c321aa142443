"""The paper's explicit kernels: compression over a context, and weak memory (Thms. 12 and 5)."""
