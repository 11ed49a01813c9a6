// Drawing strokes. The server keeps them, and turns them into the file that the command reads.

import { expectChange } from "./live.js";
import { ask, upload } from "./server.js";
import { element, swatch, toast } from "./shared.js";
import { currentTool, loaded, paneWidth, placement, setLayout, takeTool } from "./stage.js";
import { change, on, session, setValues, state, values } from "./state.js";
import { $, check, chooseFiles, isTyping, percent, radio, segmented, warn } from "./widgets.js";

const ERASER = 0; // as a mark; class n has mark n + 1
const HINTS = {
  classes: "Draw on two classes or more. What they teach labels every picture of the folder.",
  regions: "Draw on the subject and on the background. Each grows to its edges.",
};

const canvas = $("strokes");
let drawing = { picture: null, strokes: [], undone: [], imported: null };
let active = 1;
let stroke = null; // the one being drawn
let teaches = false;
let hidesSlider = false;
let shares = [];
let sending = Promise.resolve();

export const strokesSent = () => sending;
const goal = () => (values().mode === "regions" ? "regions" : "classes");

function paint() {
  canvas.hidden = state.command !== "segment" || $("original").hidden || !$("show-strokes").checked;
  if (canvas.hidden) return;
  const { left, top, scale, width, height } = placement();
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = Object.assign(canvas.getContext("2d"), {
    lineCap: "round",
    lineJoin: "round",
    imageSmoothingEnabled: false,
  });
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const offset of state.layout === "beside" ? [0, paneWidth()] : [0]) {
    context.save();
    clip(context, offset, 0, paneWidth(), canvas.clientHeight);
    context.transform(scale, 0, 0, scale, offset + left, top);
    clip(context, 0, 0, width, height);
    if (drawing.imported) context.drawImage(drawing.imported, 0, 0);
    for (const { mark, radius, points } of stroke
      ? [...drawing.strokes, stroke]
      : drawing.strokes) {
      context.globalCompositeOperation = mark === ERASER ? "destination-out" : "source-over";
      context.beginPath();
      context.moveTo(points[0][0] + 0.01, points[0][1]); // A line of no length is not drawn.
      for (const point of points) context.lineTo(...point);
      // A dark rim sets a stroke off from the labels, which have its colour.
      const rim = mark === ERASER ? 0 : Math.min(1.2 / scale, radius / 2);
      Object.assign(context, { strokeStyle: "#000", lineWidth: 2 * radius }).stroke();
      Object.assign(context, {
        strokeStyle: session.brushColors[mark - 1],
        lineWidth: 2 * (radius - rim),
      }).stroke();
    }
    context.restore();
  }
}

function clip(context, ...box) {
  context.beginPath();
  context.rect(...box);
  context.clip();
}

function showDrawing() {
  $("undo").disabled = !drawing.strokes.length;
  $("redo").disabled = !drawing.undone.length;
  $("clear-strokes").disabled = !drawing.file;
  $("strokes-file").textContent = drawing.file ? `Strokes are saved in ${drawing.file}` : "";
  paint();
}

/** Ask for the present picture's strokes, or do something that gives them anew. */
function load(work = (path) => ask("GET", path)) {
  const own = (drawing = {
    picture: state.picture,
    strokes: [],
    undone: [],
    imported: null,
    isLoading: true,
  });
  showDrawing();
  return inTurn(async () => {
    const path = `pictures/${own.picture}/strokes`;
    const { strokes, file, marks, hasImport } = await work(path).catch(({ message }) => {
      warn(message);
      return ask("GET", path);
    });
    const imported = hasImport
      ? await loaded(`pictures/${own.picture}/imported?${Date.now()}`)
      : null;
    Object.assign(own, { strokes, file, imported, isLoading: false });
    while (state.classes.length < Math.max(...marks)) state.classes.push(newName());
    listClasses();
    showDrawing();
  });
}

const inTurn = (work) => (sending = sending.then(work).catch(({ message }) => warn(message)));

function send() {
  const own = drawing;
  expectChange();
  showDrawing();
  inTurn(async () => {
    try {
      own.file = (await ask("PUT", `pictures/${own.picture}/strokes`, own.strokes)).file;
    } catch (error) {
      load(); // What is shown must be what the server has.
      throw error;
    } finally {
      change();
    }
    showDrawing();
  });
}

function addStroke(added) {
  if (drawing.isLoading) return;
  drawing.strokes.push(added);
  drawing.undone = [];
  send();
}

function moveLast(from, to) {
  if (!from.length) return;
  to.push(from.pop());
  send();
}

const rounded = (point) => point.map((value) => Math.round(10 * value) / 10);

const makeTool = (markOf) => ({
  size: () => state.brushSize,
  start(point) {
    const { scale, width, height } = placement();
    const radius = Math.min(Math.max(0.5, state.brushSize / scale / 2), Math.max(width, height));
    stroke = { mark: markOf(), radius, points: [rounded(point)] };
    paint();
  },
  move(point) {
    stroke.points.push(rounded(point));
    paint();
  },
  end() {
    const ended = stroke;
    stroke = null;
    addStroke(ended);
  },
});
const brush = makeTool(() => active + 1);
const eraser = makeTool(() => ERASER);

function take(tool) {
  if (tool && !currentTool() && state.layout === "slider") {
    setLayout("result"); // The divider would be in the brush's way.
    hidesSlider = true;
  }
  if (tool) $("show-strokes").checked = true;
  takeTool(tool);
  paint();
}

function newName() {
  let number = state.classes.length + 1;
  while (state.classes.includes(`class ${number}`)) number += 1;
  return `class ${number}`;
}

function rename(label, field) {
  const name = field.value.trim();
  if (name && state.classes.every((other, place) => other !== name || place === label)) {
    return change({ classes: state.classes.with(label, name) });
  }
  toast("Each class needs a name of its own");
  field.value = state.classes[label];
}

async function removeClass(label) {
  if (!confirm(`Remove ${state.classes[label]}, and its strokes on every picture?`)) return;
  await load(async (path) => {
    await ask("DELETE", `classes/${label + 1}`);
    state.classes = state.classes.toSpliced(label, 1);
    active = Math.min(active, state.classes.length - 1);
    return ask("GET", path);
  });
  change();
}

function listClasses() {
  const row = (name, label) => {
    const choice = radio(
      "class",
      label,
      () => (active = label),
      swatch(session.brushColors[label]),
    );
    Object.assign(choice.firstChild, {
      ariaLabel: `Draw class ${label + 1}`,
      onclick: () => take(brush),
    });
    const field = element("input", {
      type: "text",
      value: name,
      ariaLabel: `Name of class ${label + 1}`,
    });
    field.onchange = () => rename(label, field);
    const remove = element(
      "button",
      { ariaLabel: `Remove class ${label + 1}`, onclick: () => removeClass(label) },
      "×",
    );
    remove.disabled = state.classes.length <= 2;
    return element(
      "li",
      { className: "row" },
      choice,
      field,
      element("span", { className: "muted" }),
      remove,
    );
  };
  $("classes").replaceChildren(...state.classes.map(row));
  $("add-class").disabled = state.classes.length >= session.brushColors.length;
  check($("classes"), active);
  showShares();
}

function showShares() {
  $("classes")
    .querySelectorAll(".muted")
    .forEach((cell, label) => {
      cell.textContent = teaches && label < shares.length ? percent(shares[label]) : "";
    });
}

function resize(step) {
  $("brush-size").stepUp(step);
  $("brush-size").oninput();
}

$("paint").onclick = () => take(currentTool() === brush ? null : brush);
$("erase").onclick = () => take(currentTool() === eraser ? null : eraser);
$("show-strokes").onchange = paint;
$("undo").onclick = () => moveLast(drawing.strokes, drawing.undone);
$("redo").onclick = () => moveLast(drawing.undone, drawing.strokes);
$("brush-size").value = state.brushSize;
$("brush-size").oninput = () => (state.brushSize = $("brush-size").valueAsNumber);
$("add-class").onclick = () => {
  active = state.classes.push(newName()) - 1;
  listClasses();
  take(brush);
  $("classes").lastChild.querySelector("[type=text]").select();
};
// One dab of a vast eraser, so that it can be undone.
$("clear-strokes").onclick = () => {
  const { width, height } = placement();
  addStroke({ mark: ERASER, radius: Math.max(width, height), points: [[width / 2, height / 2]] });
};
$("load-strokes").onclick = () =>
  chooseFiles({}, async ([file]) => {
    if (drawing.file && !confirm("Replace this picture's strokes?")) return;
    await load((path) => upload(path, file));
    change();
  });
segmented($("goals"), { classes: "Teach classes", regions: "Cut out a subject" }, (mode) => {
  const cutsOut = mode === "regions";
  setValues({ mode, cutouts: cutsOut });
  take(brush);
});

const KEYS = {
  b: $("paint").onclick,
  e: $("erase").onclick,
  "[": () => resize(-2),
  "]": () => resize(2),
};
addEventListener("keydown", (event) => {
  if (state.command !== "segment" || isTyping(event) || event.altKey) return;
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey)) return KEYS[key]?.();
  if (key !== "z") return;
  event.preventDefault();
  $(event.shiftKey ? "redo" : "undo").click();
});

on("subject", () => {
  $("brush").hidden = state.command !== "segment";
  if ($("brush").hidden) {
    takeTool(null);
    if (hidesSlider && state.layout === "result") setLayout("slider");
    hidesSlider = false;
  }
  if (drawing.picture !== state.picture) load();
  paint();
});
on("change", () => check($("goals"), goal()));
on("command", (answer) => {
  if (answer.teaches && !teaches && state.view === "result") state.view = "labels";
  teaches = answer.teaches;
  const isIdle = values().mode && !(values().mode in HINTS);
  $("brush-hint").textContent = isIdle
    ? `Strokes are not used in ${values().mode} mode.`
    : HINTS[goal()];
  showShares();
});
on("result", (answer) => {
  shares = answer.shares ?? [];
  showShares();
  if (canvas.hidden) paint();
});
on("tool", (tool) => {
  $("paint").ariaPressed = tool === brush;
  $("erase").ariaPressed = tool === eraser;
});
on("view", paint);
