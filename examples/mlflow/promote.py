"""Point a registered model's alias `champion` at a version, only if that version passes the gate.

Run it as `python promote.py MODEL VERSION`. MLFLOW_TRACKING_URI names your MLflow server.
"""

import sys
from pathlib import Path

import mlflow

import pipeline_eval as pe
from pipeline_eval.integrations.mlflow import log_result

model, version = sys.argv[1:]
client = mlflow.MlflowClient()
candidate = client.get_model_version(model, version)

# The gate counts only the predictions of this version, so that no other's can earn it the alias.
result = pe.check(Path(__file__).with_name("gate.yaml"), vars={"version": int(version)}, meta={"model": model})
log_result(result, candidate.run_id)
print(result)

if result.exit_code == 0:
    client.set_registered_model_alias(model, "champion", version)
sys.exit(result.exit_code)
