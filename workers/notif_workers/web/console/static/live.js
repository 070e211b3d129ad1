// Refreshes the parts marked data-live, and says so whenever it cannot. Every page works without it.
const EVERY = 5000;
const PATIENCE = 8000;
const live = () => document.querySelectorAll("[data-live]");
const show = (id, isShown) => { document.getElementById(id).hidden = !isShown; };
// A part must not be replaced between the press and the release of a click.
let isPressed = false;

async function fetchPage() {
  try {
    const response = await fetch(document.body.dataset.again || location.href, {signal: AbortSignal.timeout(PATIENCE)});
    return {status: response.status, html: await response.text()};
  } catch {
    return {status: 0};
  }
}

async function refresh() {
  const {status, html} = await fetchPage();
  document.body.classList.toggle("stale", status !== 200);
  show("logged-out", status === 401);
  show("stale", status !== 200 && status !== 401);
  if (status !== 200) {
    // What it said is no longer known to be so.
    document.querySelector(".verdict h2")?.remove();
    return;
  }
  const fresh = new DOMParser().parseFromString(html, "text/html");
  let isPaused = false;
  for (const part of live()) {
    const next = fresh.getElementById(part.id);
    if (!next || isPressed || isSame(part, next)) continue;
    if (hasSelection(part) && part.id !== "health") isPaused = true;
    else replace(part, next);
  }
  show("paused", isPaused);
}

function isSame(part, next) {
  // A form is drawn anew only when what it offers has changed.
  return part.dataset.live ? part.dataset.live === next.dataset.live : part.isEqualNode(next);
}

function hasSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(part, true);
}

function replace(part, next) {
  for (const field of part.querySelectorAll("input:not([type=hidden]), select")) {
    const same = next.querySelector(`[name="${field.name}"]`);
    if (same) same.value = field.value;
  }
  const focused = part.contains(document.activeElement) ? identity(document.activeElement) : null;
  part.replaceWith(next);
  const controls = [...next.querySelectorAll("a, button, input, select")];
  controls.find(control => identity(control) === focused)?.focus({preventScroll: true});
}

function identity(control) {
  return [control.tagName, ...["href", "name", "value", "formaction"].map(name => control.getAttribute(name))].join(" ");
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(keepRefreshing, EVERY);
}

if (live().length) {
  setTimeout(keepRefreshing, EVERY);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  document.addEventListener("pointerdown", event => { isPressed = event.button === 0; });
  for (const name of ["pointerup", "pointercancel"]) document.addEventListener(name, () => { isPressed = false; });
}

// The second half of a double click can land on the next page, where another button has taken that place.
document.addEventListener("click", event => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
// A second click must not send a form again, and a slow form shows that it is at work.
document.addEventListener("submit", event => {
  if (event.target.ariaBusy === "true") event.preventDefault();
  event.target.ariaBusy = "true";
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
