// Follows shared.js in the report's one script.

const main = document.querySelector("main");
const form = document.querySelector("form");
const cards = [...main.children];

// A card without the figure comes last.
const descending = (figure) => (card) => -Number(card.dataset[figure] ?? -Number.MAX_VALUE);
const ORDERS = {
  name: (card) => Number(card.dataset.place),
  saved: descending("saved"),
  saving: descending("saving"),
  "least-saving": (card) => Number(card.dataset.saving ?? Number.MAX_VALUE),
  error: descending("error"),
  status: (card) => ["failed", "kept", "done"].indexOf(card.dataset.status),
};

function isWanted({ dataset, firstElementChild: heading }, { find, status, saving, below, above }) {
  return (
    heading.textContent.toLowerCase().includes(find.toLowerCase()) &&
    (!status || dataset.status === status) &&
    (!saving || Number(dataset.saving) < Number(saving)) &&
    (!below || Number(dataset.fidelity) < Number(below)) &&
    (!above || Number(dataset.fidelity) > Number(above))
  );
}

function arrange() {
  const wishes = Object.fromEntries(new FormData(form));
  const key = ORDERS[wishes.order] ?? ORDERS.name;
  const sorted = cards.toSorted((a, b) => key(a) - key(b));
  if (sorted.some((card, place) => card !== main.children[place])) {
    for (const card of sorted) main.append(card);
  }
  for (const card of cards) card.hidden = !isWanted(card, wishes);
  const shown = cards.filter((card) => !card.hidden).length;
  form.elements.shown.value = shown < cards.length ? `${shown} of ${cards.length} shown` : "";
}

// The address holds the order and the filters, so Back, reloading and links restore them.
let lastTyped;

function readAddress() {
  form.reset();
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const field = form.elements.namedItem(name);
    if (field) field.value = value;
  }
  lastTyped = null;
  arrange();
}

form.addEventListener("input", ({ target }) => {
  const address = `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  history[target === lastTyped ? "replaceState" : "pushState"](null, "", address);
  lastTyped = target.matches("input") ? target : null; // A whole word is one step back.
  arrange();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", readAddress);
readAddress();

addEventListener("click", ({ target }) => {
  const hex = target.closest("[data-hex]")?.dataset.hex;
  if (hex) copy(hex);
});

// A long palette is listed only when asked for, which keeps a page of many pictures light.
function listColors({ target: details }) {
  const entries = [...details.previousElementSibling.children].map(
    ({ dataset: { hex }, title }) => {
      const button = element("button", { title }, swatch(hex), hex);
      button.dataset.hex = hex;
      return button;
    },
  );
  details.querySelector(".legend").replaceChildren(...entries);
}
addEventListener("toggle", listColors, true);

const setDensity = () => document.body.style.setProperty("--density", devicePixelRatio);
addEventListener("resize", setDensity);
setDensity();
enableDividers(".compare");
