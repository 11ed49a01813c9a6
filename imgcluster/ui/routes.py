"""What the page can ask for. Each method is one address, below the token."""

import json
import os
import secrets
import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from werkzeug import Request, Response
from werkzeug.exceptions import NotFound
from werkzeug.routing import Map, Rule

from imgcluster.color import to_hex, with_alpha
from imgcluster.errors import ImgclusterError, OptionError
from imgcluster.load.formats import IMAGE_SUFFIXES
from imgcluster.options.inputs import read_palette
from imgcluster.options.modes import is_measured
from imgcluster.options.resolve import resolve
from imgcluster.palettes import READ_SUFFIXES, WRITE_SUFFIXES, encode_palette
from imgcluster.pipeline.load import read
from imgcluster.report.pixels import shown_rows, small_pixels
from imgcluster.ui.controls import COMMANDS, controls_of, defaults_in_effect
from imgcluster.ui.drawings import Drawings, Stroke, brush_colors
from imgcluster.ui.library import Library
from imgcluster.ui.orders import Order, Settings, make_order
from imgcluster.ui.pictures import Held, Pictures, quick_png
from imgcluster.ui.results import Shown, figures, show
from imgcluster.ui.saving import Saving
from imgcluster.write.png import encode_png

_PACKAGE = Path(__file__).parent.parent
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_ASSETS = {
    path.name: path
    for path in [*_PACKAGE.glob("report/web/shared.*"), *_PACKAGE.glob("ui/web/*")]
    if path.suffix in _TYPES
}
_KEPT_RESULTS = 8
_THUMBNAIL_SIDE = 160

ROUTES = Map(
    Rule(path, methods=[method], endpoint=endpoint)
    for method, path, endpoint in [
        ("GET", "/", "asset"),
        ("GET", "/web/<name>", "asset"),
        ("GET", "/session", "session"),
        ("GET", "/groups", "groups"),
        ("POST", "/folders", "add_folder"),
        ("POST", "/pictures", "add_picture"),
        ("POST", "/attachments", "attach"),
        ("POST", "/palettes", "import_palette"),
        ("GET", "/pictures/<int:id>/thumbnail", "thumbnail"),
        ("GET", "/pictures/<int:id>/strokes", "strokes"),
        ("PUT", "/pictures/<int:id>/strokes", "draw"),
        ("POST", "/pictures/<int:id>/strokes", "import_strokes"),
        ("GET", "/pictures/<int:id>/imported", "imported_strokes"),
        ("DELETE", "/classes/<int(min=1, max=32):mark>", "remove_class"),
        ("PUT", "/memory", "remember"),
        ("POST", "/command", "command"),
        ("POST", "/results", "result"),
        ("GET", "/originals/<id>", "original"),
        ("GET", "/results/<id>/<int:number>", "view"),
        ("GET", "/results/<id>/palette<suffix>", "export_palette"),
        ("POST", "/saving", "save"),
        ("GET", "/saving", "progress"),
        ("DELETE", "/saving", "cancel"),
    ]
)


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, mimetype="application/json")


def _image(data: bytes, format: str) -> Response:
    return Response(data, mimetype=f"image/{format}")


class Routes:
    """A method returns a response, or else what to send as JSON."""

    def __init__(self, library: Library, force: bool) -> None:
        self._library, self._force = library, force
        self._pictures, self._drawings = Pictures(), Drawings(library)
        self._results: OrderedDict[str, Shown] = OrderedDict()
        self._memory: Any = None  # the page's own state, to outlast a reload
        self._saving: Saving | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._saving:
            self._saving.cancel()
            self._saving.wait()

    def asset(self, _: Request, name: str = "index.html") -> Response:
        if name not in _ASSETS:
            raise NotFound
        return Response(_ASSETS[name].read_bytes(), mimetype=_TYPES[_ASSETS[name].suffix])

    def session(self, _: Request) -> dict[str, Any]:
        return {
            "commands": {
                command: [control._asdict() for control in controls_of(command).values()]
                for command in COMMANDS
            },
            "brushColors": list(map(to_hex, brush_colors())),
            "imageSuffixes": sorted(IMAGE_SUFFIXES),
            "readPalettes": READ_SUFFIXES,
            "writtenPalettes": WRITE_SUFFIXES,
            "output": f"{self._library.output}{os.sep}",
            "directory": str(Path.cwd()),
            "force": self._force,
            "memory": self._memory,
        }

    def remember(self, request: Request) -> None:
        self._memory = request.json

    def groups(self, _: Request) -> list[dict[str, Any]]:
        return [
            {"title": group.title, "pictures": [[entry.id, entry.name] for entry in group.entries]}
            for group in self._library.groups
        ]

    def add_folder(self, request: Request) -> int:
        return self._library.add_folder(request.args["name"])

    def add_picture(self, request: Request) -> int:
        group = request.args.get("group", type=int)
        return self._library.add_picture(request.args["name"], request.stream, group).id

    def attach(self, request: Request) -> str:
        return self._library.attach(request.args["name"], request.stream)

    def import_palette(self, request: Request) -> str:
        read_palette(path := self.attach(request))
        return path

    def thumbnail(self, _: Request, id: int) -> Response:
        options = resolve("segment", None, {"jobs": 1})
        pixels = small_pixels(read(self._library.entry(id).path, options), _THUMBNAIL_SIDE, options)
        return _image(quick_png(pixels), "png")

    def _order(self, settings: Settings) -> Order:
        return make_order(settings, self._library, self._drawings)

    def _open(self, settings: Settings) -> Held:
        entry = self._library.entry(settings.picture)
        held = self._pictures.open(entry.path, self._order(settings).job.options)
        entry.is_measured = is_measured(held.picture)
        return held

    def command(self, request: Request) -> dict[str, Any]:
        """Return the command line for some settings, and what they mean for each control."""
        settings = Settings(**request.json)
        order, is_measured = (
            self._order(settings),
            self._library.entry(settings.picture).is_measured,
        )
        answer = {"line": order.line, "idle": order.idle, "count": order.count}
        answer["teaches"] = "examples" in order.keywords
        try:
            return answer | {
                "defaults": defaults_in_effect(order.job.options.resolved(is_measured))
            }
        except ImgclusterError as error:  # The controls must still be there to mend it with.
            return answer | {"defaults": {}, "error": str(error)}

    def result(self, request: Request) -> dict[str, Any] | None:
        settings = Settings(**request.json)
        entry, held = self._library.entry(settings.picture), self._open(settings)
        order = self._order(settings)
        if settings.is_for_all and not order.job.options.shared:  # The others make no difference.
            order = self._order(replace(settings, is_for_all=False))
        original = {
            "url": f"originals/{held.id}",
            "height": held.size[0],
            "width": held.size[1],
            "frames": len(held.picture.frames()),
            "isAnimation": bool(held.picture.animation),
            "isMeasured": entry.is_measured,
            "isTooLarge": held.is_too_large,
        }
        try:
            shown = show(order, entry, self._pictures, self._drawings, "draft" in request.args)
        except ImgclusterError as error:
            return {"original": original, "error": str(error), "views": []}
        if shown is None:
            return {"original": original, "isDraft": True, "views": []}
        id = secrets.token_hex(8)
        with self._lock:
            self._results[id] = shown
            if len(self._results) > _KEPT_RESULTS:
                self._results.popitem(last=False)
        views = [view.title for view in shown.views]
        answer = {"original": original, "id": id, "views": views, "isDraft": shown.is_draft}
        answer["sizes"] = [len(view.data) for view in shown.views]
        return answer | figures(shown.record)

    def original(self, request: Request, id: str) -> Response:
        if not (held := self._pictures.find(id)):
            raise NotFound
        if "draft" in request.args:
            return _image(held.draft_file(), "png")
        return _image(*held.original())

    def _shown(self, id: str) -> Shown:
        if not (shown := self._results.get(id)):
            raise NotFound("that result is out of date; change a control to renew it")
        return shown

    def view(self, _: Request, id: str, number: int) -> Response:
        return _image(*self._shown(id).views[number].for_browser())

    def export_palette(self, _: Request, id: str, suffix: str) -> Response:
        record = self._shown(id).record
        palette = replace(record.as_palette(), names=tuple(figures(record)["names"]))
        data = encode_palette(palette, f"{Path(record.input).stem}-palette{suffix}")
        return Response(data, mimetype="application/octet-stream")

    def strokes(self, _: Request, id: int) -> dict[str, Any]:
        drawing = self._drawings.of(self._library.entry(id))
        return {
            "strokes": [stroke._asdict() for stroke in drawing.strokes],
            "hasImport": drawing.base is not None,
            "marks": sorted(drawing.present),
            "file": drawing.file and str(drawing.file),
        }

    def _check_strokes_free(self) -> None:
        if self._saving and self._saving.is_running:
            raise OptionError("the strokes are in use; wait until the saving is done")

    def _drawn_on(self, id: int) -> Held:
        self._check_strokes_free()
        return self._pictures.latest(self._library.entry(id).path)

    def draw(self, request: Request, id: int) -> dict[str, Any]:
        strokes = [Stroke(**stroke) for stroke in request.json]
        self._drawings.draw(self._library.entry(id), self._drawn_on(id).picture, strokes)
        return self.strokes(request, id) | {"strokes": None}

    def import_strokes(self, request: Request, id: int) -> dict[str, Any]:
        from imgcluster.load.strokes import numbered
        from imgcluster.pipeline import strokes

        held = self._drawn_on(id)
        found = strokes.strokes_on(held.picture, self.attach(request), held.options)
        marks = numbered(found, strokes.brush_colors([found]))
        self._drawings.start_from(self._library.entry(id), marks)
        return self.strokes(request, id)

    def imported_strokes(self, _: Request, id: int) -> Response:
        entry = self._library.entry(id)
        if (base := self._drawings.of(entry).base) is None:
            raise NotFound
        colors = np.vstack([np.zeros(4, np.uint8), with_alpha(brush_colors())])
        rows = shown_rows(self._pictures.latest(entry.path).picture)
        return _image(encode_png(base[rows], colors), "png")

    def remove_class(self, _: Request, mark: int) -> None:
        self._check_strokes_free()
        self._drawings.remove_class(mark)

    def save(self, request: Request) -> dict[str, Any]:
        order = self._order(Settings(**request.json))
        with self._lock:
            if self._saving and self._saving.is_running:
                raise OptionError("another run is being saved; wait for it, or cancel it")
            self._saving = Saving(order, self._library.check_inside)
        return self._saving.progress()

    def progress(self, _: Request) -> dict[str, Any] | None:
        return self._saving.progress() if self._saving else None

    def cancel(self, _: Request) -> None:
        if self._saving:
            self._saving.cancel()
