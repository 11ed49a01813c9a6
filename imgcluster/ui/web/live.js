// Keeping the result up with the settings. Each change has a number, and an answer is shown only
// if nothing newer is on show. Changes that come while the server works wait as one request.

import { describe } from "./figures.js";
import { ask } from "./server.js";
import { element } from "./shared.js";
import { loaded, showOriginal, showResult } from "./stage.js";
import { emit, on, settings, state } from "./state.js";
import { $ } from "./widgets.js";

// In milliseconds; see benchmarks/ui.py. A preview is asked for once the result is this late, or
// first of all if the last one was on show later still. A very long request no longer holds the
// next one back.
const lateness = () => (state.command === "segment" ? 280 : 120);
const GRACE = 20;
const VERY_LONG = 1500;

const main = document.querySelector("main");
let newest = 0;
let firstOfSubject = 0;
let explained = 0; // the change whose command is on show
let shown = { rank: 0 };
let original = {};
let lateTimer = null;
const asked = { command: 0, draft: 0, result: 0 };
const running = { command: [], draft: [], result: [] };
const durations = new Map();

const subject = () => `${state.picture} ${state.command} ${state.values[state.command].mode}`;
const viewOf = ({ views }) => (views.includes(state.view) ? state.view : views[0]);

function originalImage({ url }, isFinal) {
  // A preview must not wait for all the original's pixels.
  if (!isFinal && !(original.url === url && original.isLoaded)) return loaded(`${url}?draft`);
  if (original.url !== url) {
    const own = (original = { url });
    own.image = loaded(url).finally(() => (own.isLoaded = true));
  }
  return original.image;
}

function imagesOf(answer, view, isFinal) {
  const url = view && `results/${answer.id}/${answer.views.indexOf(view)}`;
  return Promise.all([
    answer.original && originalImage(answer.original, isFinal),
    url && loaded(url),
  ]);
}

function listViews({ views }, view) {
  const select = $("view");
  const title = (name) =>
    name === "result" ? "Result" : name[0].toUpperCase() + name.slice(1).replace("-", " ");
  if (String([...select.options].map(({ value }) => value)) !== String(views)) {
    select.replaceChildren(...views.map((value) => element("option", { value }, title(value))));
  }
  select.value = view;
  select.hidden = views.length < 2;
}

async function show(answer, number, isFinal) {
  const rank = 2 * number + (isFinal ? 1 : 0);
  const isStale = () => number < firstOfSubject || rank < shown.rank;
  if (isStale()) return;
  const view = viewOf(answer);
  const [before, after] = await imagesOf(answer, view, isFinal).catch((error) => {
    answer = { error: error.message, views: [] };
    original = {};
    return [];
  });
  if (isStale()) return;
  if (before) showOriginal(before, answer.original);
  if (!isFinal && !after) return; // This job has no preview.
  shown = { rank, answer, number, isFinal };
  showResult(after, view === "labels");
  listViews(answer, view);
  // The size is that of the file on show.
  describe(
    view !== "result" && answer.views.includes(view)
      ? { ...answer, bytes_after: answer.sizes[answer.views.indexOf(view)] }
      : answer,
  );
  main.ariaBusy = !(isFinal && number === newest);
  emit("result", answer);
  clearTimeout(lateTimer);
  lateTimer = null;
  if (number < newest) awaitLate();
}

const failure = ({ message }) => ({ error: message, views: [] });

const WORK = {
  async command(number) {
    const answer = await ask("POST", "command", settings()).catch(failure);
    if (number < Math.max(firstOfSubject, explained)) return;
    explained = number;
    emit("command", answer);
  },
  async draft(number) {
    await show(await ask("POST", "results?draft", settings()).catch(failure), number, false);
    request("result");
  },
  async result(number) {
    const [key, start] = [subject(), performance.now()];
    const answer = await ask("POST", "results", settings()).catch(failure);
    await show(answer, number, true);
    durations.set(key, performance.now() - start);
    // The kind of picture may decide the mode, and is known only now.
    if (number === firstOfSubject && answer.original?.isMeasured) WORK.command(number);
  },
};

async function request(kind) {
  const others = running[kind];
  const isHeldBack = ({ number, start }) =>
    number >= firstOfSubject && performance.now() - start < VERY_LONG;
  if (asked[kind] === newest || others.length > 1 || others.some(isHeldBack)) return;
  const own = { number: (asked[kind] = newest), start: performance.now() };
  others.push(own);
  await WORK[kind](own.number);
  others.splice(others.indexOf(own), 1);
  request(kind === "command" ? kind : firstKind());
}

const firstKind = () =>
  durations.get(subject()) > lateness() + GRACE && asked.draft < newest ? "draft" : "result";

function awaitLate() {
  lateTimer ??= setTimeout(() => {
    lateTimer = null;
    if (shown.rank < 2 * newest) request("draft");
  }, lateness());
}

/** Mark the result as out of date, ahead of a change that is on its way. */
export function expectChange() {
  main.ariaBusy = true;
}

let lastPicture = null;

on("subject", () => {
  firstOfSubject = newest + 1;
  if (state.picture !== lastPicture) showOriginal(null);
  lastPicture = state.picture;
  shown = { rank: 2 * firstOfSubject - 1 };
  showResult(null);
  describe({});
  listViews({ views: [] });
  emit("result", {});
});

on("change", () => {
  newest += 1;
  expectChange();
  request(firstKind());
  request("command");
  awaitLate();
});

$("view").onchange = () => {
  state.view = $("view").value;
  if (shown.answer) show(shown.answer, shown.number, shown.isFinal);
};
