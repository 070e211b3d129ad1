// Refreshes the parts marked data-live, and says so whenever it cannot. Every page works without it.
const EVERY = 5000;
const PATIENCE = 8000;
const SCROLLS = ".scroll, pre";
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
  show("gone", status === 404);
  show("stale", ![200, 401, 404].includes(status));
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
  for (const details of part.querySelectorAll("details[id][open]")) next.querySelector("#" + details.id)?.setAttribute("open", "");
  const scrolled = [...part.querySelectorAll(SCROLLS)].map(box => [box.scrollLeft, box.scrollTop]);
  part.replaceWith(next);
  next.querySelectorAll(SCROLLS).forEach((box, index) => box.scrollTo(...scrolled[index] ?? [0, 0]));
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

// The second half of a double tap can land on the next page, where another button has taken that place.
const DOUBLE_TAP = {milliseconds: 900, pixels: 40};
document.addEventListener("click", event => {
  if (!event.detail || !event.target.closest("button")) return;
  const tap = {at: Date.now(), x: event.clientX, y: event.clientY, page: performance.timeOrigin};
  const last = JSON.parse(sessionStorage.tap ?? "{}");
  const isNear = Math.hypot(tap.x - last.x, tap.y - last.y) < DOUBLE_TAP.pixels;
  if (event.detail > 1 || (isNear && tap.page !== last.page && tap.at - last.at < DOUBLE_TAP.milliseconds)) event.preventDefault();
  else sessionStorage.tap = JSON.stringify(tap);
});

// What was typed outlasts a change of language.
const fields = () => [...document.querySelectorAll("main :is(input:not([type=hidden], [type=password], [type=submit]), textarea, select)")];
document.querySelector(".account")?.addEventListener("click", event => {
  if (event.target.lang) sessionStorage.typed = JSON.stringify(fields().map(it => [it.name, it.value, it.checked]));
});
for (const [name, value, checked] of JSON.parse(sessionStorage.typed ?? "[]")) {
  Object.assign(fields().find(it => it.name === name) ?? {}, {value, checked});
}
sessionStorage.removeItem("typed");

// What a silence would hold is shown as it is typed.
const preview = document.querySelector("button[data-previews]");
let previewTimer;
preview?.form.matchers.addEventListener("input", () => {
  clearTimeout(previewTimer);
  previewTimer = setTimeout(async () => {
    const response = await fetch(preview.formAction, {method: "POST", body: new URLSearchParams(new FormData(preview.form))});
    const next = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("preview");
    if (next) document.getElementById("preview").replaceWith(next);
  }, 400);
});

// A second click must not send a form again, and a slow form shows that it is at work.
document.addEventListener("submit", event => {
  if (event.target.ariaBusy === "true") event.preventDefault();
  event.target.ariaBusy = "true";
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
