"""Many runs without the wait, for timing the pages that list them."""

from projects.models import Result, Run


def copy_run(pk: int, copies: int) -> None:
    """Ten copies at a time count as scored on the same rows."""
    run = Run.objects.get(pk=pk)
    job, result = run.job, run.result
    for number in range(copies):
        job.pk, job._state.adding = None, True
        job.save()
        copy = Run.objects.create(tunnel=run.tunnel, job=job, task=run.task, settings=run.settings)
        fields = {field.attname: getattr(result, field.attname) for field in Result._meta.fields}
        Result.objects.create(**fields | {"run_id": copy.pk, "scored_on": f"{number // 10:012x}"})
