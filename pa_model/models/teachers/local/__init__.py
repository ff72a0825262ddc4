"""The default teacher: public checkpoints that run on this machine."""
