"""What travels over the wire. These models check shape and simple ranges; the service checks the mathematics."""
