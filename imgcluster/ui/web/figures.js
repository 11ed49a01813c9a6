// What is said of a result: its figures, its notes, and whether it is only a preview.

import { element } from "./shared.js";
import { state } from "./state.js";
import { $, counted, percent } from "./widgets.js";

function bytes(count) {
  const text =
    count < 1e4
      ? `${count.toLocaleString("en")} bytes`
      : count < 1e6
        ? `${(count / 1e3).toFixed(1)} kB`
        : `${(count / 1e6).toFixed(2)} MB`;
  return element("span", { title: counted(count, "byte") }, text);
}

function* figuresOf({ original, colors, bytes_before: before, bytes_after: after, ...answer }) {
  if (!original) return;
  if (answer.id && !answer.error && !answer.isDraft && after !== null) {
    const size = element("b", { id: "size" }, bytes(after));
    yield element("span", {}, bytes(before), " → ", size);
    if (state.command !== "segment" && after !== before) {
      const [className, word] = after < before ? ["good", "smaller"] : ["note", "larger"];
      yield element("b", { className }, `${percent(Math.abs(before - after) / before)} ${word}`);
    }
  }
  if (!answer.isDraft) {
    if (colors) yield counted(colors, state.command === "segment" ? "segment" : "colour");
    if (answer.mse === 0 || answer.quality === 100) yield "exact";
    else if (answer.quality) yield `quality ${Math.floor(answer.quality)}`;
    else if (answer.psnr) yield `PSNR ${answer.psnr.toFixed(1)} dB`;
  }
  const depth = original.isAnimation
    ? `, ${original.frames} frames`
    : original.frames > 1
      ? `, one of ${original.frames} planes`
      : "";
  yield element("span", { className: "muted" }, `${original.width} × ${original.height}${depth}`);
}

export function describe(answer) {
  const { error, isDraft, status, notes = [] } = answer;
  $("problem").hidden = !error;
  $("problem").textContent = error ?? "";
  $("draft").hidden = !isDraft || Boolean(error);
  $("draft").textContent = answer.original?.isTooLarge
    ? "Preview at reduced size. Saving works on every pixel."
    : "Preview at reduced size";
  $("figures").replaceChildren(
    ...[...figuresOf(answer)].map((figure) => element("span", {}, figure)),
  );
  const lines = isDraft
    ? []
    : notes.map((note, place) =>
        status === "kept" && !place ? `Kept the original: ${note}` : note,
      );
  $("notes").replaceChildren(...lines.map((line) => element("li", {}, line)));
}
