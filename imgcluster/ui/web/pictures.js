// The list of pictures, and opening or dropping more.

import { importPalette } from "./palette.js";
import { ask, upload } from "./server.js";
import { element, toast } from "./shared.js";
import { change, session, state } from "./state.js";
import { $, check, chooseFiles, radio, warn } from "./widgets.js";

let groups = [];
const labels = new Map(); // by the picture's number

export const groupSize = () =>
  groups.find(({ pictures }) => pictures.some(([id]) => id === state.picture))?.pictures.length ??
  0;

// One thumbnail at a time, of those in view: each costs a whole decoding, and a connection.
const inView = new Set();
let isFetching = false;

async function fetchThumbnails() {
  if (isFetching) return;
  isFetching = true;
  for (const label of inView) {
    watcher.unobserve(label);
    const blob = await ask("GET", `pictures/${label.firstChild.value}/thumbnail`).catch(() => null);
    if (blob) label.querySelector("img").src = URL.createObjectURL(blob);
    else label.classList.add("error");
    inView.delete(label);
  }
  isFetching = false;
}

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes)
    inView[isIntersecting ? "add" : "delete"](target);
  fetchThumbnails();
});

function labelOf([id, name]) {
  if (!labels.has(id)) {
    const label = radio(
      "picture",
      id,
      (picture) => change({ picture }),
      element("img", { alt: "" }),
      element("span", {}, name),
    );
    labels.set(id, Object.assign(label, { title: name }));
    watcher.observe(label);
  }
  return labels.get(id);
}

/** List the server's pictures, and turn to one of them. */
export async function listPictures(wanted) {
  groups = (await ask("GET", "groups")).filter(({ pictures }) => pictures.length);
  const list = new DocumentFragment();
  for (const { title, pictures } of groups) {
    list.append(element("h2", { title }, title));
    for (const picture of pictures) list.append(labelOf(picture));
  }
  $("pictures").replaceChildren(list);
  $("pictures").hidden = labels.size < 2;
  document.body.classList.toggle("empty", !labels.size);
  if (!labels.size) return;
  const picture = labels.has(wanted) ? wanted : groups[0].pictures[0][0];
  check($("pictures"), picture);
  labels.get(picture).scrollIntoView({ block: "nearest", inline: "nearest" });
  change({ picture });
}

const hasSuffix = (name, suffixes) =>
  suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
const isPicture = (path) => hasSuffix(path, session.imageSuffixes) && !/(^|\/)\./.test(path);

/** Open loose files, and folders: each a name, and its files by their paths within it. */
async function open(loose, folders = []) {
  const opened = [];
  const attempt = (work) => work.catch(({ message }) => warn(message));
  const add = async (file, more) => {
    toast(`Opening ${file.name}`);
    opened.push(await attempt(upload("pictures", file, more)));
  };
  $("alert").hidden = true;
  for (const file of loose) {
    await (hasSuffix(file.name, session.readPalettes) ? attempt(importPalette(file)) : add(file));
  }
  for (const { name, files } of folders) {
    const pictures = files.filter(([path]) => isPicture(path)).sort(([a], [b]) => (a < b ? -1 : 1));
    if (!pictures.length) {
      warn(`${name}: holds no images; give a folder that does`);
      continue;
    }
    const group = await ask("POST", `folders?${new URLSearchParams({ name })}`);
    for (const [path, file] of pictures) await add(file, { name: path, group });
  }
  const first = opened.find((id) => id !== undefined);
  if (first === undefined) return;
  toast("");
  await listPictures(first);
}

async function filesUnder(folder, prefix = "") {
  const reader = folder.createReader();
  const found = [];
  for (
    let entries;
    (entries = await new Promise((...ends) => reader.readEntries(...ends))).length;
  ) {
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) found.push(await filesUnder(entry, `${prefix}${entry.name}/`));
      else found.push([[prefix + entry.name, await new Promise((...ends) => entry.file(...ends))]]);
    }
  }
  return found.flat();
}

function openChosenFolder(files) {
  const [name] = files[0].webkitRelativePath.split("/");
  return open(
    [],
    [{ name, files: files.map((file) => [file.webkitRelativePath.slice(name.length + 1), file]) }],
  );
}

const OPENERS = {
  files: () => chooseFiles({ multiple: true }, open),
  folder: () => chooseFiles({ webkitdirectory: true }, openChosenFolder),
};
for (const button of document.querySelectorAll("[data-opens]"))
  button.onclick = OPENERS[button.dataset.opens];

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener(
  "dragleave",
  ({ relatedTarget }) => relatedTarget || document.body.classList.remove("dropping"),
);
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  // The items can be read only until the first await.
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const dropped = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const folders = dropped.filter(({ entry }) => entry?.isDirectory);
  const listed = folders.map(async ({ entry }) => ({
    name: entry.name,
    files: await filesUnder(entry),
  }));
  await open(
    dropped.filter((each) => !folders.includes(each)).map(({ file }) => file),
    await Promise.all(listed),
  );
});
addEventListener("paste", ({ clipboardData: { files } }) => files.length && open([...files]));
