// The pictures: comparing, zooming, moving, and handing the pointer or the keys to a tool.

import { enableDividers } from "./shared.js";
import { emit, on, state } from "./state.js";
import { $, check, isTyping, segmented } from "./widgets.js";

const MOST_ZOOM = 64;
const MARGIN = 12;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const stage = $("stage");
// The scale is in CSS pixels for one of the picture's; x and y are the point in the middle.
const view = { width: 0, height: 0, scale: 1, x: 0, y: 0, isFitted: true };
// A tool has start, move and end, which take points of the picture, and the size of its cursor.
let tool = null;
let cursor = null; // on the stage
let isToolDown = false;

export const paneWidth = () => stage.clientWidth / (state.layout === "beside" ? 2 : 1);
const snapped = (length) => Math.round(length * devicePixelRatio) / devicePixelRatio;
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** Return the picture's size, and where it lies in a pane. */
export const placement = () => ({
  ...view,
  left: snapped(paneWidth() / 2 - view.x * view.scale),
  top: snapped(stage.clientHeight / 2 - view.y * view.scale),
});

function fittingScale() {
  const room = Math.min(
    (paneWidth() - 2 * MARGIN) / view.width,
    (stage.clientHeight - 2 * MARGIN) / view.height,
  );
  const zoom = room * devicePixelRatio;
  // Pixel art is enlarged by a whole factor, so that its pixels stay equal.
  return clamp(zoom >= 2 ? Math.floor(zoom) : zoom, 1e-4, MOST_ZOOM) / devicePixelRatio;
}

function place() {
  if (!view.width) return;
  if (view.isFitted)
    Object.assign(view, { scale: fittingScale(), x: view.width / 2, y: view.height / 2 });
  view.x = clamp(view.x, 0, view.width);
  view.y = clamp(view.y, 0, view.height);
  const { left, top, width, height, scale } = placement();
  for (const [name, length] of Object.entries({
    left,
    top,
    width: width * scale,
    height: height * scale,
  })) {
    stage.style.setProperty(`--${name}`, `${length}px`);
  }
  const zoom = scale * devicePixelRatio;
  stage.classList.toggle("pixelated", zoom >= 2 || zoom === 1);
  $("zoom").textContent = `${Math.round(100 * zoom)}%`;
  emit("view");
}

function pointAt([x, y]) {
  const { left, top, scale } = placement();
  return [
    (x - (x >= paneWidth() && state.layout === "beside" ? paneWidth() : 0) - left) / scale,
    (y - top) / scale,
  ];
}

function zoomTo(zoom, about) {
  if (!view.width) return;
  const scale = clamp(
    zoom / devicePixelRatio,
    Math.min(fittingScale(), 1) / 2,
    MOST_ZOOM / devicePixelRatio,
  );
  const [x, y] = about ? pointAt(about) : [view.x, view.y];
  const kept = view.scale / scale;
  Object.assign(view, {
    scale,
    x: x + (view.x - x) * kept,
    y: y + (view.y - y) * kept,
    isFitted: false,
  });
  place();
}

/** Go to the next power of two, at which pixels are drawn evenly. */
function stepZoom(direction) {
  const level = Math.log2(view.scale * devicePixelRatio);
  zoomTo(2 ** (direction > 0 ? Math.floor(level + 0.01) + 1 : Math.ceil(level - 0.01) - 1));
}

function fit() {
  view.isFitted = true;
  place();
}

function pan(across, down) {
  Object.assign(view, {
    x: view.x + across / view.scale,
    y: view.y + down / view.scale,
    isFitted: false,
  });
  place();
}

export function setLayout(layout) {
  stage.dataset.layout = state.layout = layout;
  check($("layouts"), layout);
  place();
}

/** Return an image that shows without a blank moment. With decode(), it would be decoded twice. */
export const loaded = (src) =>
  new Promise((resolve, reject) => {
    const image = Object.assign(new Image(), { src, decoding: "sync" });
    image.onload = () => resolve(image);
    image.onerror = () =>
      reject(new Error("the picture did not reach the browser; change a control to try again"));
  });

function put(id, image) {
  const old = $(id);
  if (!image) old.hidden = true;
  else if (image === old) old.hidden = false;
  else old.replaceWith(Object.assign(image, { id, alt: old.alt, hidden: false }));
}

export function showOriginal(image, { width, height } = view) {
  if (image !== $("original")) put("underlay", image?.cloneNode());
  put("original", image);
  if (width === view.width && height === view.height) return;
  Object.assign(view, { width, height });
  fit();
}

/** Show a result. Without one, and beneath one that `isOver`, the original shows. */
export function showResult(image, isOver) {
  put("result", image);
  image?.classList.toggle("over", isOver);
  $("underlay").hidden = $("original").hidden || Boolean(image && !isOver);
  stage.querySelector(".after .tag").hidden = !image;
  $("opacity").hidden = !(image && isOver);
}

function showCursor(at) {
  cursor = at;
  const mark = $("cursor");
  mark.hidden = !(tool && at);
  if (mark.hidden) return;
  Object.assign(mark.style, { left: `${at[0]}px`, top: `${at[1]}px` });
  mark.style.setProperty("--size", `${tool.size()}px`);
}

function liftTool() {
  if (!isToolDown) return;
  isToolDown = false;
  tool.end();
}

function pressTool(at) {
  if ($("original").hidden) return;
  isToolDown = true;
  tool.start(pointAt(at));
}

export const currentTool = () => tool;

export function takeTool(next) {
  liftTool();
  tool = next;
  stage.classList.toggle("has-tool", Boolean(tool));
  showCursor(cursor);
  emit("tool", tool);
}

function onStage({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

let dragged = null;

stage.addEventListener("pointerdown", (event) => {
  if (event.target.matches(".divider") || !event.isPrimary || event.button > 1) return;
  stage.setPointerCapture(event.pointerId);
  if (tool && event.button === 0 && !event.shiftKey) pressTool(onStage(event));
  else dragged = onStage(event);
});
stage.addEventListener("pointermove", (event) => {
  if (!event.isPrimary) return;
  const at = onStage(event);
  if (dragged) {
    pan(dragged[0] - at[0], dragged[1] - at[1]);
    dragged = at;
  } else if (
    isToolDown &&
    cursor &&
    at[0] < paneWidth() !== cursor[0] < paneWidth() &&
    state.layout === "beside"
  ) {
    liftTool(); // It would go on at the far edge of the other picture.
  } else if (isToolDown) {
    tool.move(pointAt(at));
  }
  showCursor(at);
});
stage.addEventListener("pointerup", release);
stage.addEventListener("pointercancel", release);
stage.addEventListener("pointerleave", () => showCursor(null));
stage.addEventListener("blur", liftTool);

function release() {
  dragged = null;
  liftTool();
}

stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 20 : 1) * (event.ctrlKey ? 4 : 1);
    zoomTo(view.scale * devicePixelRatio * 2 ** (-clamp(pixels, -150, 150) / 300), onStage(event));
  },
  { passive: false },
);

stage.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  const presses = tool && ["Enter", " "].includes(event.key);
  if (event.target !== stage || event.altKey || event.metaKey || !(arrow || presses)) return;
  event.preventDefault();
  const at = cursor ?? [paneWidth() / 2, stage.clientHeight / 2];
  if (presses) {
    showCursor(at);
    if (isToolDown) liftTool();
    else pressTool(at);
  } else if (tool) {
    const step = event.shiftKey ? 2 : 16;
    showCursor([
      clamp(at[0] + step * arrow[0], 0, paneWidth() - 1),
      clamp(at[1] + step * arrow[1], 0, stage.clientHeight),
    ]);
    if (isToolDown) tool.move(pointAt(cursor));
  } else {
    pan(60 * arrow[0], 60 * arrow[1]);
  }
});

const KEYS = {
  "+": () => stepZoom(1),
  "=": () => stepZoom(1),
  "-": () => stepZoom(-1),
  0: fit,
  1: () => zoomTo(1),
  Escape: () => takeTool(null),
};
addEventListener("keydown", (event) => {
  if (!(isTyping(event) || event.ctrlKey || event.metaKey || event.altKey)) KEYS[event.key]?.();
});

$("zoom-in").onclick = KEYS["+"];
$("zoom-out").onclick = KEYS["-"];
$("fit").onclick = fit;
$("true-size").onclick = KEYS[1];
$("opacity").value = state.opacity;
$("opacity").oninput = () =>
  stage.style.setProperty("--opacity", (state.opacity = $("opacity").valueAsNumber));
$("opacity").oninput();
segmented($("layouts"), { slider: "Slider", beside: "Side by side", result: "Result" }, setLayout);
setLayout(state.layout);
enableDividers(".divider");
new ResizeObserver(place).observe(stage);
on("subject", liftTool);
