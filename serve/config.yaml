# For `serve deploy serve/config.yaml`. The cluster's nodes need arcloop installed, and
# ARCLOOP_API_KEY, ARCLOOP_HOME and MLFLOW_TRACKING_URI in the environment that Ray starts in.
proxy_location: HeadOnly

http_options:
  host: 127.0.0.1 # 0.0.0.0 lets other machines in
  port: 8000

logging_config:
  enable_access_log: false

applications:
  - name: arcloop
    import_path: pa_labelstudio.application:build
    args:
      model: arcloop
    deployments:
      - name: Api
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 16
        ray_actor_options:
          num_cpus: 1
          num_gpus: 0 # 0.25 puts four replicas on a GPU
