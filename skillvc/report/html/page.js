"use strict";
const byId = (id) => document.getElementById(id);
const entries = [...document.querySelectorAll(".entry")].map((element) => ({
  element,
  // What the entries below it say is theirs, or an insight would match nearly everything.
  text: [...element.querySelectorAll("summary, p, li:not(:has(a))")]
    .map((part) => part.textContent.toLowerCase())
    .join(" "),
}));

function search() {
  const words = byId("query").value.toLowerCase().split(/\s+/);
  const level = byId("level").value;
  let shown = 0;
  for (const { element, text } of entries) {
    element.hidden = !words.every((word) => text.includes(word)) || (level && element.dataset.level !== level);
    shown += !element.hidden;
  }
  byId("matches").value = `${shown} of ${entries.length}`;
}

// A link to an entry must reach it even when it is closed or filtered out.
function reveal(hash) {
  const target = byId(hash.slice(1));
  if (!target?.matches(".entry")) return;
  if (target.hidden) {
    byId("query").value = byId("level").value = "";
    search();
  }
  target.open = true;
  target.scrollIntoView();
  setTimeout(() => target.querySelector("summary").focus());
}

byId("search").addEventListener("input", search);
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const current = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
});
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("query").focus();
  }
});
byId("theme").hidden = false;
byId("search").hidden = !entries.length;
search();
reveal(location.hash);
