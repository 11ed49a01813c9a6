// The controls, built from what the server says of the option table.

import { upload } from "./server.js";
import { element } from "./shared.js";
import { change, emit, on, session, setValues, state, values } from "./state.js";
import { $, baseName, chooseFiles } from "./widgets.js";

// The slider for k is fine where one more colour shows, and coarse where it does not.
const COUNTS = [
  2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 24, 28, 32, 40, 48, 64, 80, 96, 128,
  160, 192, 256,
];
const SEGMENT_COUNTS = [...COUNTS, 400, 600, 1000, 2000];
const WIDEST_SLIDER = 100;

let rows = [];
let builtFor = null;
let meaning = { idle: {}, defaults: {} };

function setValue(name, value) {
  emit("control", name);
  setValues({ [name]: value });
}

function setText(input, value) {
  if (input !== document.activeElement) input.value = value ?? "";
}

/** A field with a slider beside it. The slider's positions stand for values. */
function slid(control, field, range, valueAt, positionOf) {
  const slider = element("input", {
    type: "range",
    ariaLabel: `${control.label} slider`,
    ...range,
  });
  slider.oninput = () => setValue(control.name, (field.value = valueAt(slider.valueAsNumber)));
  const update = (value, usual) => {
    setText(field, value);
    field.placeholder = usual ?? "auto";
    slider.ariaValueText = value ?? field.placeholder;
    if (slider !== document.activeElement) slider.value = positionOf(Number(value ?? usual));
  };
  return { parts: [slider, field], field, update };
}

function typed(control, properties, event) {
  const field = element("input", { autocomplete: "off", spellcheck: false, ...properties });
  field.addEventListener(event, () => setValue(control.name, field.value));
  const update = (value, usual) => {
    setText(field, value);
    field.placeholder = control.hint === "none" ? control.hint : (usual ?? control.hint);
  };
  return { parts: [field], field, update };
}

// Each gives the elements, the one that the label names, and a function that shows a value.
const WIDGETS = {
  flag({ name }) {
    const field = element("input", {
      type: "checkbox",
      onchange: () => setValue(name, field.checked),
    });
    return { parts: [field], field, update: (value) => (field.checked = Boolean(value)) };
  },
  choice({ name, choices, hint }) {
    const usualOption = element("option", { value: "" });
    const options = choices.map((value) => element("option", { value }, value));
    const field = element(
      "select",
      { onchange: () => setValue(name, field.value) },
      usualOption,
      ...options,
    );
    const update = (value, usual) => {
      usualOption.text = value ? "default" : `${usual ?? (hint || "none")} (default)`;
      field.value = value ?? "";
    };
    return { parts: [field], field, update };
  },
  count(control) {
    const counts = state.command === "segment" ? SEGMENT_COUNTS : COUNTS;
    const { field } = typed(control, { type: "text" }, "change");
    const positionOf = (k) =>
      Math.max(
        0,
        counts.findLastIndex((count) => count <= k),
      );
    return slid(
      control,
      field,
      { min: 0, max: counts.length - 1 },
      (position) => String(counts[position]),
      positionOf,
    );
  },
  number(control) {
    const [min, max] = control.bounds;
    const plain = typed(
      control,
      { type: "number", step: control.is_whole ? 1 : "any", min },
      "change",
    );
    if (max === null || max - min > WIDEST_SLIDER || control.is_whole) return plain;
    const step = max - min > 10 ? 1 : 0.01;
    return slid(control, plain.field, { min, max, step }, String, (value) =>
      Number.isNaN(value) ? max : value,
    );
  },
  text: (control) => typed(control, { type: "text" }, "change"),
  file({ name, label }) {
    const attach = async ([file]) => setValue(name, await upload("attachments", file));
    const field = element("button", { onclick: () => chooseFiles({}, attach) });
    const remove = element(
      "button",
      { ariaLabel: `Remove the ${label}`, onclick: () => setValue(name, "") },
      "×",
    );
    const update = (value) => {
      field.textContent = value ? baseName(value) : "Choose a file";
      remove.hidden = !value;
    };
    return { parts: [field, remove], field, update };
  },
};

function makeRow(control) {
  const { parts, field, update } = WIDGETS[control.widget](control);
  field.id = `option-${control.name}`;
  const label = element("label", { htmlFor: field.id }, control.label);
  const reason = element("small");
  const cells =
    control.widget === "flag"
      ? [field, label]
      : [label, element("div", { className: "row" }, ...parts)];
  const row = element(
    "div",
    { className: `control ${control.widget}`, title: control.help },
    ...cells,
    reason,
  );
  return { control, row, reason, update };
}

function build() {
  if (builtFor === state.command) return;
  builtFor = state.command;
  meaning = { idle: {}, defaults: {} };
  rows = session.commands[state.command].filter(({ widget }) => widget in WIDGETS).map(makeRow);
  const under = (heading) =>
    rows.filter(({ control }) => control.heading === heading).map(({ row }) => row);
  const headings = new Set(rows.map(({ control }) => control.heading).filter(Boolean));
  const fold = (heading) =>
    element("details", {}, element("summary", {}, heading, element("b")), ...under(heading));
  $("controls").replaceChildren(...under(""));
  $("more").replaceChildren(...[...headings].map(fold));
}

/** An option without effect is hidden or, if it has a value, dimmed with the reason. */
function refresh() {
  for (const {
    control: { name },
    row,
    reason,
    update,
  } of rows) {
    const value = values()[name];
    const why = meaning.idle[name];
    update(value, meaning.defaults[name]);
    row.hidden = Boolean(why) && !value;
    row.classList.toggle("idle", Boolean(why));
    row.classList.toggle("set", Boolean(value));
    reason.hidden = !why;
    reason.textContent = why ? `Not used: ${why.split(";")[0]}` : "";
  }
  for (const fold of $("more").children) {
    const count = fold.querySelectorAll(".set").length;
    fold.querySelector("b").textContent = count ? `${count} set` : "";
    fold.hidden = !fold.querySelector(".control:not([hidden])");
  }
}

on("subject", build);
on("change", refresh);
on("command", (answer) => {
  if (answer.idle) meaning = answer;
  refresh();
});
$("reset").onclick = () => change({ values: { ...state.values, [state.command]: {} } });
