// The page of `imgcluster ui`. Each part wires itself to the events in state.js.

import "./controls.js";
import "./live.js";
import "./saving.js";
import { listPictures } from "./pictures.js";
import { change, session, state } from "./state.js";
import { $, check, segmented, warn } from "./widgets.js";

addEventListener("unhandledrejection", (event) => {
  if (event.reason?.constructor !== Error) return; // A TypeError is a bug, and not for the user.
  event.preventDefault();
  warn(event.reason.message);
});
$("alert").querySelector("button").onclick = () => ($("alert").hidden = true);
$("output").textContent = session.output;

const commands = Object.keys(session.commands).map((command) => [command, command]);
segmented($("commands"), Object.fromEntries(commands), (command) => change({ command }));
check($("commands"), state.command);
await listPictures(state.picture);
