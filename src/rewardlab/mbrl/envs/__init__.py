"""Environments: Shooter, Catch, and the adapter for any Gymnasium environment."""
