"""What a worker does: the overfit gate of an architecture, or one training run."""

from dataclasses import asdict, replace

from controlarm.jobs.job import Context
from controlarm.provenance.formats import json_bytes
from controlarm.studies.rewrites.models.scratch import course_from_scratch
from controlarm.studies.rewrites.models.task import Course, Task
from controlarm.training.gate import overfit_gate
from controlarm.training.loop import Run, train
from controlarm.training.weights import weights_bytes

GATE_PAIRS = 200


def run_gate(context: Context, task: Task) -> dict[str, bytes]:
    """Without the canaries: as the shortest pairs they would fill the batch, and they have no variant and no facts."""
    task = replace(task, canaries=task.canaries.clear())
    if task.blueprint.editor:  # whose examples take longer to make than to learn
        task = replace(
            task,
            training=task.training.gather_every(task.training.height // GATE_PAIRS or 1),
            validation=task.validation[:1],
        )
    course = _course(task, context.device)
    gate = overfit_gate(
        task.name, course.build_unsmoothed, course.gate_batch, context.device, course.gate_learning_rate
    )
    return {"gate.json": json_bytes(asdict(gate))}


def run_training(context: Context, task: Task) -> dict[str, bytes]:
    """A model overtrained on purpose is validated on its training data, so that its most overfitted state is kept."""
    course, blueprint = _course(task, context.device), task.blueprint
    run = Run(task.name, blueprint.recipe(), task.seed, course.configuration, task.code_sha256)
    validation = course.training if blueprint.overtrain else course.validation
    trained = train(run, course.build, course.training, validation, context.device, task.checkpoints, course.opening)
    pairs = len(course.training.lengths) - task.canaries.height
    record = trained.record | {"pairs": pairs, "pairs_too_long": task.training.height - pairs}
    return (
        course.files
        | course.finish(trained.model)
        | {
            "weights.safetensors": weights_bytes(trained.model),
            "record.json": json_bytes(record),
            "usage.json": json_bytes(trained.usage),
        }
    )


def _course(task: Task, device: str) -> Course:
    if task.blueprint.editor:
        from controlarm.studies.rewrites.models.editor import course_of_editor  # transformers is an extra

        return course_of_editor(task, device)
    if not task.blueprint.pretrained:
        return course_from_scratch(task)
    from controlarm.studies.rewrites.models.pretrained import course_of_pretrained  # transformers is an extra

    return course_of_pretrained(task)
