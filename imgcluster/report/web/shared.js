// What the report and the page of `imgcluster ui` share.

const DIVIDER_KEYS = {
  ArrowLeft: -2,
  ArrowRight: 2,
  PageDown: -20,
  PageUp: 20,
  Home: -100,
  End: 100,
};

function moveDivider(view, percent) {
  const cut = Math.max(0, Math.min(100, percent));
  view.style.setProperty("--cut", `${cut}%`);
  view.querySelector(".divider").ariaValueNow = Math.round(cut);
}

/** Let keys move each comparison's divider, and so a drag that starts on what `grip` selects. */
export function enableDividers(grip) {
  addEventListener("pointerdown", (down) => {
    const handle = down.target.closest(grip);
    if (!handle || down.button) return;
    const view = handle.closest(".compare");
    const follow = ({ clientX }) => {
      const { left, width } = view.getBoundingClientRect();
      moveDivider(view, (100 * (clientX - left)) / width);
    };
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = follow;
    handle.onlostpointercapture = () => (handle.onpointermove = null);
    follow(down);
  });
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!target.matches(".divider") || !(key in DIVIDER_KEYS) || event.altKey || event.metaKey)
      return;
    event.preventDefault();
    moveDivider(target.closest(".compare"), Number(target.ariaValueNow) + DIVIDER_KEYS[key]);
  });
}

let toastTimer;

export function toast(text) {
  const place = document.getElementById("toast");
  place.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (place.textContent = ""), 2000);
}

export async function copy(text, what = text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    prompt("This page may not use the clipboard. Copy from here:", text);
  }
}

/** Make an element. Children that are strings stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(color) {
  const made = element("i", { className: "swatch" });
  made.style.setProperty("--color", color);
  return made;
}
