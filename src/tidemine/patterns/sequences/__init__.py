"""Sequential patterns: what customers do next."""
