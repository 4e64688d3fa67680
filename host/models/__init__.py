"""Model families, one a file, and what they share. Only training imports JAX."""
