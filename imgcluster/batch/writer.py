"""Adding one file's results to the disk, and keeping them off the inputs."""

from pathlib import Path

from imgcluster.api.saving import Result, document_bytes
from imgcluster.batch.job import STANDARD_STREAM, Job, is_suffix
from imgcluster.batch.plan import Task, check_not_input
from imgcluster.errors import OutputError
from imgcluster.results import Streamed
from imgcluster.types import Picture
from imgcluster.write.files import Content, Outputs


class Writer:
    """Collects one task's files in a set of outputs."""

    def __init__(self, job: Job, task: Task, outputs: Outputs) -> None:
        self._job, self._task, self._outputs = job, task, outputs
        self.paths: list[str] = []
        self.notes: list[str] = []
        self.data: bytes | None = None

    def add(self, path: Path, content: Content, is_picture: bool = False) -> int:
        job, task = self._job, self._task
        if str(path) in self.paths:
            raise OutputError(f"{path}: two results have this name; rename one")
        self.paths.append(str(path))
        if is_picture and task.file == STANDARD_STREAM:
            assert isinstance(content, bytes)
            self.data = content
            return len(content)
        replaces_source = (
            job.in_place and is_picture and path.resolve() == Path(task.source).resolve()
        )
        if not replaces_source:
            may_replace = is_picture and job.command == "quantize" and not job.in_place
            remedy = "choose another name" + ", or pass --in-place" * may_replace
            check_not_input(path, [task.source, *task.protected, *job.option_files], remedy)
        return self._outputs.add(path, content, force=replaces_source)

    def _beside(self, word: str, name: str) -> Path:
        return Path(self._task.stem + word + name if is_suffix(name) else name)

    def note_stale_masks(self, count: int) -> None:
        """Point out masks of an earlier result, which would pass for this one's."""
        for end in (count, 0, "00", "000"):
            path = Path(f"{self._task.stem}-mask-{end}.png")
            if path.exists() and str(path) not in self.paths:
                self.notes.append(f"{path} and any like it are from an earlier result; delete them")
                return

    def add_plot(self, picture: Picture, result: Result) -> None:
        from imgcluster.report.plots import figure_bytes, result_figure

        assert self._job.plot
        figure = result_figure(picture, result, self._job.options)
        self.add(self._beside("-plot", self._job.plot), figure_bytes(figure, self._job.plot))

    def add_documents(self, result: Result | Streamed) -> None:
        """Add the palettes and the model that belong to this image alone."""
        job = self._job
        for name in job.palette_files:
            if is_suffix(name) or job.is_single:
                from imgcluster.palettes import alpha_note

                path = self._beside("-palette", name)
                self.add(path, document_bytes(result.palette, path))
                self.notes += alpha_note(result.palette, str(path))
        if job.save_model and not job.shared and result.model:
            self.add(Path(job.save_model), document_bytes(result.model, Path(job.save_model)))
