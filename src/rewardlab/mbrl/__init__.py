"""Talvitie 2018: worlds, pixel and reward models, the planner and the DAgger loop."""
