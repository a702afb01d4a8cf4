"""The Rooms World environment: maps, kinematics, simulation and rendering."""
