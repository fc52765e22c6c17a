// The editor: a verdict as you type, and line numbers that mark the faults.
import { complete } from "./completion.js";
import { send, settled } from "./page.js";

const form = document.getElementById("editor");
const faultsOf = (area) => [...document.querySelectorAll(`#verdict a[href="#${area.id}"]`)];

// While a publication is on its way, a check would overtake its reply.
const check = settled(300, () => (form.ariaBusy === "true" ? check() : send(form)));
let edited = false;
form.addEventListener("input", () => {
  edited = true;
  check();
});
form.addEventListener("submit", check.cancel);
form.addEventListener("done", () => (edited = false));
addEventListener("beforeunload", (event) => edited && event.preventDefault());

for (const area of form.querySelectorAll(".code textarea")) {
  const gutter = Object.assign(document.createElement("div"), { className: "gutter", ariaHidden: "true" });
  area.after(gutter);
  const follow = () => (gutter.scrollTop = area.scrollTop);
  const draw = () => {
    const lines = area.value.split("\n").length, faulty = new Set(faultsOf(area).map((link) => Number(link.dataset.line)));
    while (gutter.childElementCount > lines) gutter.lastChild.remove();
    for (let n = gutter.childElementCount + 1; n <= lines; n++) gutter.append(Object.assign(document.createElement("div"), { textContent: n }));
    [...gutter.children].forEach((number, i) => number.classList.toggle("fault", faulty.has(i + 1)));
    area.ariaInvalid = faulty.size > 0;
    follow();
  };
  area.addEventListener("input", draw);
  area.addEventListener("scroll", follow);
  document.addEventListener("updated", draw);
  draw();
  complete(area);
}

form.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-line]");
  if (!link) return;
  event.preventDefault();
  const area = document.querySelector(link.hash), lines = area.value.split("\n"), before = link.dataset.line - 1;
  const start = lines.slice(0, before).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[before] ?? "").length);
  area.scrollTop = (before - 3) * parseFloat(getComputedStyle(area).lineHeight);
});
