// The result's colours, and editing them. Locking and picking give --lock, and the other colours
// are still fitted. Changing or removing one gives the whole list to --palette, so the rest stay.

import { ask, upload } from "./server.js";
import { copy, element, swatch, toast } from "./shared.js";
import { currentTool, placement, takeTool } from "./stage.js";
import { hasControl, on, session, setValues, state, values } from "./state.js";
import { $, baseName, check, chooseFiles, percent, radio } from "./widgets.js";

const MOST_LISTED = 16;
const MOST_SHOWN = 512;

let result = {};
let selected = null; // a hex

const locks = () => values().lock ?? [];
const isEdited = () => Array.isArray(values().palette);
// After an edit, the list is ahead of the result on show.
const colors = () => (isEdited() ? values().palette : (result.palette ?? []));
const unique = (list) => [...new Set(list)];

function setColors(list, lock) {
  setValues({ palette: unique(list), k: "", ...(hasControl("lock") && { lock: unique(lock) }) });
}

function replaceSelected(hex) {
  const [old, others] = [selected, locks().filter((color) => color !== selected)];
  selected = hex;
  setColors(
    colors().map((color) => (color === old ? hex : color)),
    [...others, hex],
  );
}

function removeSelected() {
  const [old, place] = [selected, colors().indexOf(selected)];
  const rest = colors().filter((color) => color !== old);
  selected = rest[Math.min(place, rest.length - 1)];
  setColors(
    rest,
    locks().filter((color) => color !== old),
  );
}

function add(hex) {
  selected = hex;
  if (values().palette || !hasControl("lock"))
    return setColors([...colors(), hex], [...locks(), hex]);
  const k = String(unique([...colors(), hex]).length);
  const isSearched = values().quality || values().max_bytes;
  setValues({ lock: unique([...locks(), hex]), ...(!isSearched && { k }) });
}

function normalHex(text) {
  const digits = text.replace("#", "").toLowerCase();
  return `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits.replace(/^(.{6})ff$/, "$1")}`;
}

const picker = {
  size: () => 10,
  start([x, y]) {
    const [image, { width, height }] = [$("original"), placement()];
    if (x < 0 || y < 0 || x >= width || y >= height) return;
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const [column, row] = [
      (x * image.naturalWidth) / width,
      (y * image.naturalHeight) / height,
    ].map(Math.floor);
    context.drawImage(image, column, row, 1, 1, 0, 0, 1, 1);
    const [red, green, blue, alpha] = context.getImageData(0, 0, 1, 1).data;
    if (!alpha) return toast("That pixel is transparent");
    takeTool(null);
    add(`#${[red, green, blue].map((level) => level.toString(16).padStart(2, "0")).join("")}`);
  },
  move() {},
  end() {},
};

function showSelected() {
  const isEditable = hasControl("palette");
  $("color").hidden = !colors().includes(selected);
  for (const id of ["color-well", "remove-color", "pick", "import"]) $(id).hidden = !isEditable;
  $("color-hex").readOnly = !isEditable;
  $("lock").hidden = !hasControl("lock");
  $("refit").hidden = !values().palette;
  const given = values().palette;
  $("palette-kind").textContent = !given ? "" : isEdited() ? "edited" : baseName(given);
  check($("colors"), selected);
  for (const label of $("colors").children)
    label.classList.toggle("locked", locks().includes(label.firstChild.value));
  if ($("color").hidden) return;
  $("color-well").value = selected.slice(0, 7);
  $("color-hex").value = selected;
  $("lock").ariaPressed = locks().includes(selected);
  $("remove-color").disabled = colors().length < 2;
}

function select(hex) {
  selected = hex;
  showSelected();
}

function listColors() {
  const { palette = [], shares, names } = result;
  const hadFocus = $("colors").contains(document.activeElement);
  const listed = palette.slice(0, MOST_SHOWN);
  const entry = (hex, place) => {
    const share = percent(shares[place]);
    const label = radio(
      "color",
      hex,
      select,
      swatch(hex),
      element("span", {}, hex),
      element("span", { className: "muted" }, share),
    );
    label.title = label.firstChild.ariaLabel = `${names[place] ?? ""} ${hex}, ${share}`.trim();
    label.ondblclick = () => copy(hex);
    return label;
  };
  const band = (hex, place) => {
    const made = element("i");
    Object.assign(made.style, { background: hex, flex: shares[place] });
    return made;
  };
  $("palette-title").textContent = state.command === "segment" ? "Mean colours" : "Palette";
  $("colors").classList.toggle("many", palette.length > MOST_LISTED);
  $("colors").replaceChildren(...listed.map(entry));
  $("shares").replaceChildren(...listed.map(band));
  $("shares").hidden = !palette.length;
  $("palette").hidden = !palette.length && !hasControl("palette");
  $("export").disabled = !palette.length || result.isDraft;
  showSelected();
  if (hadFocus) $("colors").querySelector(":checked, input")?.focus();
}

export async function importPalette(file) {
  if (!hasControl("palette"))
    throw new Error(`${file.name}: ${state.command} takes no palette; choose Quantize first`);
  setValues({ palette: await upload("palettes", file), k: "", lock: "" });
}

async function download(suffix) {
  $("formats").hidePopover();
  const href = URL.createObjectURL(await ask("GET", `results/${result.id}/palette${suffix}`));
  const stem = baseName(result.input).replace(/\.[^.]*$/, "");
  element("a", { href, download: `${stem}-palette${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

$("color-well").oninput = ({ target }) => replaceSelected(target.value + selected.slice(7));
$("color-hex").onchange = ({ target }) =>
  target.reportValidity() && replaceSelected(normalHex(target.value));
$("copy-color").onclick = () => copy(selected);
$("remove-color").onclick = removeSelected;
$("lock").onclick = () => {
  const others = locks().filter((color) => color !== selected);
  setValues({ lock: locks().includes(selected) ? others : [...others, selected] });
};
$("pick").onclick = () => {
  takeTool(currentTool() === picker ? null : picker);
  if (currentTool()) $("stage").focus();
};
$("import").onclick = () => chooseFiles({}, ([file]) => importPalette(file));
$("refit").onclick = () =>
  setValues({ palette: "", k: colors().length ? String(colors().length) : "" });
$("formats").lastElementChild.append(
  ...session.writtenPalettes.map((suffix) =>
    element("button", { onclick: () => download(suffix) }, suffix),
  ),
);

on("control", (name) => name === "k" && isEdited() && delete values().palette);
on("tool", (tool) => ($("pick").ariaPressed = tool === picker));
on("subject", () => currentTool() === picker && takeTool(null));
on("change", showSelected);
on("result", (answer) => {
  result = answer;
  listColors();
});
