// Small pieces of the page that several parts use.

import { element } from "./shared.js";

export const $ = (id) => document.getElementById(id);

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const baseName = (path) => path.split(/[\\/]/).at(-1);

export const isTyping = ({ target }) =>
  target.matches("select, input:is([type=text], [type=number], :not([type]))");

export function radio(name, value, onChoose, ...children) {
  const input = element("input", { type: "radio", name, value, onchange: () => onChoose(value) });
  return element("label", {}, input, ...children);
}

export function check(group, value) {
  for (const input of group.querySelectorAll("[type=radio]"))
    input.checked = input.value === String(value);
}

/** Fill a group with a radio button for each value, under its title. */
export function segmented(group, titles, onChoose) {
  group.replaceChildren(
    ...Object.entries(titles).map(([value, title]) => radio(group.id, value, onChoose, title)),
  );
}

/** Open the browser's file dialogue, and hand on the files if any are chosen. */
export function chooseFiles(properties, onChosen) {
  const input = element("input", { type: "file", ...properties });
  input.onchange = () => input.files.length && onChosen([...input.files]);
  input.click();
}

export function warn(message) {
  $("alert").firstElementChild.textContent = message;
  $("alert").hidden = false;
}
