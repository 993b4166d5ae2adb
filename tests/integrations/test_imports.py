import subprocess
import sys


def test_the_package_loads_no_other_tool():
    code = "import sys, pipeline_eval, pipeline_eval.integrations; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pipeline_eval.integrations" in loaded
    assert not {"airflow", "dagster", "great_expectations", "mlflow", "apprise"} & set(loaded)
