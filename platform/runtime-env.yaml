# For `ray job submit --runtime-env platform/runtime-env.yaml --working-dir .`, from the
# repository's root. The nodes need arcloop's dependencies; the job brings arcloop itself.
env_vars:
  PYTHONPATH: .:platform:serve:labelstudio
  MLFLOW_DISABLE_TELEMETRY: "true"
  HF_HUB_DISABLE_TELEMETRY: "1"
excludes: [.git, .venv, .arcloop, docs, tests]
config:
  # Nodes on one machine share a copy, which an eager install would replace while the job starts.
  eager_install: false
