"""What runs in the process that imports Airflow, which takes over the logging of any process that it is in."""

import os
import runpy
from types import SimpleNamespace


def start(home):
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=str(home),
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__CORE__HOSTNAME_CALLABLE="socket.gethostname",
    )
    log = os.open(home / "worker.log", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    from airflow.utils.db import initdb

    initdb()


def run(file, moment, params, environment):
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    os.environ.update(environment)
    dag_run = runpy.run_path(str(file))["dag"].test(run_after=moment, logical_date=moment, run_conf=params)
    tasks = {task.task_id: task for task in dag_run.get_task_instances()}
    with create_session() as session:
        pushed = select(XComModel).filter_by(dag_id=dag_run.dag_id, run_id=dag_run.run_id, task_id="gate")
        xcom = {row.key: row.value for row in session.scalars(pushed)}
    states = {name: str(task.state) for name, task in tasks.items()}
    return SimpleNamespace(states=states, tries=tasks["gate"].try_number, xcom=xcom)
