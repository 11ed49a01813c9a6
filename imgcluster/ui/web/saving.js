// The equivalent command, and running it.

import { strokesSent } from "./brush.js";
import { groupSize } from "./pictures.js";
import { ask } from "./server.js";
import { copy, element } from "./shared.js";
import { change, on, session, settings, state } from "./state.js";
import { $, check, counted, segmented } from "./widgets.js";

const POLL_INTERVAL = 150; // milliseconds
const bar = $("saving").querySelector("progress");
let saved = null; // the settings of the last run
let isRunning = false;

function summary({ state, statuses, total, described }, done) {
  if (state === "running") {
    return described && !done
      ? `Fitting: read ${described} of ${total}`
      : `Saving: ${done} of ${total} done`;
  }
  const counts = Object.entries(statuses)
    .map(([status, count]) => `${count} ${status}`)
    .join(", ");
  if (state === "cancelled") return `Cancelled after ${done} of ${total}${counts && `: ${counts}`}`;
  if (state === "failed") return `Stopped${counts && ` after ${counts}`}`;
  if (total > 1) return `${counted(total, "file")}: ${counts}`;
  return statuses.failed ? "Not saved" : statuses.kept ? "Kept the original" : "Saved";
}

function showProgress(progress) {
  const { errors, notes, files, total, described } = progress;
  const done = Object.values(progress.statuses).reduce((sum, count) => sum + count, 0);
  isRunning = progress.state === "running";
  $("saving").hidden = false;
  bar.hidden = $("cancel").hidden = !isRunning;
  $("dismiss").hidden = $("save").disabled = isRunning;
  $("replace").hidden =
    isRunning || !saved || !errors.some((error) => error.includes("pass --force"));
  bar.max = total;
  if (done || described) bar.value = done || described;
  else bar.removeAttribute("value");
  $("saving-summary").textContent = summary(progress, done);
  const lines = (texts, className) => texts.map((text) => element("li", { className }, text));
  const places = isRunning
    ? []
    : total > 1 && done
      ? [`Results are in ${session.output}`, ...files]
      : files;
  $("saving-messages").replaceChildren(
    ...lines(errors, "error"),
    ...lines(notes, "note"),
    ...lines(places, "muted"),
  );
}

async function follow(progress) {
  $("cancel").disabled = false;
  for (showProgress(progress); isRunning; showProgress(await ask("GET", "saving"))) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL));
  }
}

async function save(chosen) {
  if (isRunning) return;
  $("saving").hidden = true;
  await strokesSent();
  saved = chosen;
  await follow(await ask("POST", "saving", chosen));
}

$("save").onclick = () => save(settings());
$("replace").onclick = () => save({ ...saved, force: true });
$("cancel").onclick = () => {
  $("cancel").disabled = true;
  return ask("DELETE", "saving");
};
$("dismiss").onclick = () => ($("saving").hidden = true);
$("copy-command").onclick = () => copy($("command").textContent, "the command");
$("command").title = `Run it in ${session.directory}`;
$("force").checked = state.force;
$("force").parentElement.title = "--force  Replace files that exist and differ.";
$("force").onchange = () => change({ force: $("force").checked });
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || state.picture === null) return;
  event.preventDefault();
  $("save").focus(); // A field that is being typed in hands its value over.
  $("save").click();
});

on("subject", () => {
  const count = groupSize();
  if (count < 2) state.isForAll = false;
  segmented($("scopes"), { one: "This picture", all: `All ${count}` }, (scope) =>
    change({ isForAll: scope === "all" }),
  );
  check($("scopes"), state.isForAll ? "all" : "one");
  $("scopes").hidden = count < 2;
});
on("change", () => isRunning || ($("saving").hidden = true));
on("command", ({ line, count }) => {
  $("command").textContent = line ?? "";
  $("save").textContent = count > 1 ? `Save ${count}` : "Save";
});

// A run goes on through a reload.
ask("GET", "saving").then((progress) => progress?.state === "running" && follow(progress));
