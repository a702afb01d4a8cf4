"""Planners, which select actions by simulating them in a model."""
