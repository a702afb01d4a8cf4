"""Dynamics models and reward models."""
