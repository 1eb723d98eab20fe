"""A ground study on real workers: killed, cancelled, and beside another project's work."""

from benchmarks.client import QUICK_STUDY, drive
from tests.launch.watching import eventually, kill, query, service


def trials(installation, job):
    return query(
        installation.database_url,
        f"""SELECT record FROM projects_trial JOIN projects_run ON run_id = projects_run.id
        WHERE job_id = {job} AND state <> 'final' ORDER BY projects_trial.id""",
    )


def parts(installation, job, column):
    sql = f"SELECT {column} FROM projects_job WHERE parent_id = {job}"
    return query(installation.database_url, sql)


def test_a_killed_study_goes_on_from_its_last_trial(installation, contractor, mapped_tunnel):
    job = contractor.start(mapped_tunnel, **QUICK_STUDY | {"models": ["lightgbm"], "trials": 12})
    eventually(lambda: trials(installation, job), 120)
    kill(service(installation, "--queues=long").children())
    before = trials(installation, job)
    contractor.succeed(job)

    after = trials(installation, job)
    assert parts(installation, job, "crashes") == [1]
    # A record holds the seconds that its trial took, so an equal one was not made again.
    assert after[: len(before)] == before
    assert [trial["number"] for trial in after] == list(range(12))


def test_an_endless_study_gives_way_to_another_project_and_stops_when_cancelled(
    installation, contractor, mapped_tunnel
):
    slowest = {"models": ["random_forest", "lstm"], "trials": 500}
    study = contractor.start(mapped_tunnel, **QUICK_STUDY | slowest)
    eventually(lambda: parts(installation, study, "status") == ["running"] * 2, 120)

    rival = contractor.add_tunnel("Rival", drive(rings=6)[0], project=contractor.add_project("B"))
    contractor.succeed(contractor.start(rival, task="torque"), 120)
    assert parts(installation, study, "status") == ["running"] * 2

    contractor.call("POST", f"jobs/{study}/cancel/")
    assert parts(installation, study, "status") == ["cancelled"] * 2
    recorded = trials(installation, study)
    leases = f"""SELECT 1 FROM pg_locks JOIN projects_job ON classid = id
        WHERE locktype = 'advisory' AND parent_id = {study}"""
    eventually(lambda: not query(installation.database_url, leases), 15)
    assert trials(installation, study) == recorded


def test_a_projects_torque_studies_leave_a_place_for_anothers_run(contractor):
    theirs = contractor.add_project("Studious")
    studied = contractor.add_tunnel("Studied", drive(rings=60, step=5)[0], project=theirs)
    small = contractor.add_tunnel("Small", drive(rings=4)[0], project=contractor.add_project("C"))
    studies = [contractor.start(studied, task="torque_study", seed=seed) for seed in range(9)]

    def states():
        return [contractor.call("GET", f"jobs/{job}/")["status"] for job in studies]

    try:
        eventually(lambda: states()[:2] == ["running"] * 2)
        contractor.succeed(contractor.start(small, task="torque"), 60)
        assert "succeeded" not in states()
    finally:
        for job in studies[::-1]:
            contractor.call("POST", f"jobs/{job}/cancel/")
