"""Jobs that run on Ray. Only `trainer` and `training_worker` import Ray when they are imported."""
