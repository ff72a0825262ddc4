"""Settings, the workspace, jobs on Ray, the MLflow registry and the retraining pipeline."""
