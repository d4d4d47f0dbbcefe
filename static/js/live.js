// Polling that leaves the reader alone: what they typed, opened or selected stays as it is.

const READERS_OWN = new Set(["value", "checked", "selected", "open"]);
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, element) =>
  !READERS_OWN.has(name) || element.type === "hidden";

const isPoll = ({ detail }) => detail.requestConfig.elt.id.startsWith("poll-");

// A busy console asks its pages to rest. Each rests a little differently, or they would all come back at once.
let restUntil = 0;
document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event) && Date.now() < restUntil) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", (event) => {
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && event.detail.target.contains(selection.anchorNode);
  if (isPoll(event) && (isSelecting || document.querySelector("dialog[open]"))) event.detail.shouldSwap = false;
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  restUntil = Date.now() + xhr.getResponseHeader("Retry-After") * (500 + 1000 * Math.random());
  const offline = document.getElementById("offline");
  if (xhr.status) offline.hidden = xhr.status < 500;
  if (xhr.status === 403 || xhr.status === 404) location.reload();
});
for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, () => (document.getElementById("offline").hidden = false));
}

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
let showsExact = false;

function showAges() {
  for (const time of document.querySelectorAll("time[datetime]:not(.exact time)")) {
    const seconds = (new Date(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size * 1.5) ?? UNITS.at(-1);
    const age = Math.abs(seconds) < 10 ? "just now" : relative.format(Math.round(seconds / size), unit);
    const text = showsExact ? time.title : age;
    if (time.textContent !== text) time.textContent = text;
  }
}
showAges();
setInterval(showAges, 10000);
document.addEventListener("htmx:afterSwap", showAges);
// A finger or a keyboard cannot hover.
function toggleExact() {
  showsExact = !showsExact;
  showAges();
}
document.addEventListener("click", ({ target }) => target.matches("time:not(a time, summary time)") && toggleExact());
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "t" && !isTyping) toggleExact();
});
addEventListener("afterprint", showAges);
addEventListener("beforeprint", () => {
  for (const time of document.querySelectorAll("time[title]")) time.textContent = time.title;
});
