"""One module for each group of operations. A handler converts the request, calls the library, and converts back."""
