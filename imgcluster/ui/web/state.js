// What the user has set. The server remembers it across a reload.

import { ask } from "./server.js";

export const session = await ask("GET", "session");

export const state = {
  command: "quantize",
  picture: null,
  values: Object.fromEntries(Object.keys(session.commands).map((command) => [command, {}])),
  classes: ["background", "subject"],
  isForAll: false,
  force: session.force,
  layout: "slider",
  view: "result",
  opacity: 0.55,
  brushSize: 14,
  ...session.memory,
};

/** The values of the present command's controls. */
export const values = () => state.values[state.command];

export const hasControl = (name) =>
  session.commands[state.command].some((control) => control.name === name);

export const settings = () => ({
  command: state.command,
  picture: state.picture,
  values: structuredClone(values()),
  classes: [...state.classes],
  is_for_all: state.isForAll,
  force: state.force,
});

// The page's parts know each other only through these events:
//   subject  another picture or command was chosen
//   change   the settings changed, which a new subject also does
//   control  the user is about to set the control of this name
//   command  the server said what the settings mean
//   result   a result is on show
//   tool     another tool was taken up, or none
//   view     the picture was moved or zoomed
const events = new EventTarget();

export const on = (name, listener) =>
  events.addEventListener(name, ({ detail }) => listener(detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function change(changes = {}) {
  Object.assign(state, changes);
  if (state.picture === null) return;
  if ("picture" in changes || "command" in changes) emit("subject");
  emit("change");
}

/** Set some controls' values; an empty one is left to its default. */
export function setValues(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (!value || value.length === 0) delete values()[name];
    else values()[name] = value;
  }
  change();
}

addEventListener("pagehide", () => {
  const headers = { "Content-Type": "application/json" };
  sessionStorage.setItem(location.pathname, JSON.stringify(state));
  fetch("memory", { method: "PUT", headers, body: JSON.stringify(state), keepalive: true }).catch(
    () => {},
  );
});
// A reload may overtake that request.
Object.assign(state, JSON.parse(sessionStorage.getItem(location.pathname)));
