"""Adapters for users' duck-typed objects. No other code probes for optional attributes."""
