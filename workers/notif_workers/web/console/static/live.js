// Refreshes the parts marked data-live. Every page works without it.
const live = () => document.querySelectorAll("[data-live]");

async function refresh() {
  if (document.hidden) return;
  const response = await fetch(location.href).catch(() => null);
  document.body.classList.toggle("stale", !response?.ok);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of live()) {
    const next = fresh.getElementById(part.id);
    // Replacing a part would take the keyboard's focus or the selection out of it.
    const isInUse = part.contains(document.activeElement) || !getSelection().isCollapsed;
    if (next && !isInUse) part.replaceWith(next);
  }
}

if (live().length) setInterval(refresh, 10000);
