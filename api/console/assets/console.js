// What every page gains from a script: live updates, filters that apply as you type, and forms that stay in place.
import { send, settled, signedOut, update } from "./page.js";

const refreshMs = 2000, patienceMs = 10000;
const live = [...document.querySelectorAll("[data-live]")];

async function refresh() {
  const response = await update(live.map((part) => part.id), location.href, { signal: AbortSignal.timeout(patienceMs) });
  if (response && signedOut(response)) location.assign(response.url);
}

// Every page has one live part, for the warning that the replica is stale. That alone is not worth polling for.
if (live.filter((part) => part.dataset.live !== "on-demand").length > 1) {
  setTimeout(async function poll() {
    if (!document.hidden) await refresh();
    setTimeout(poll, refreshMs);
  }, refreshMs);
}

for (const form of document.querySelectorAll("[data-filter]")) {
  const apply = () => {
    history.replaceState(null, "", "?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
    document.querySelector(".settings [name=next]").value = location.pathname + location.search;
    refresh();
  };
  form.addEventListener("input", settled(150, apply));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.into) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return; // a second click must not make a second call
  form.ariaBusy = "true";
  const response = await send(form, event.submitter);
  form.ariaBusy = null;
  if (response?.redirected && !signedOut(response)) {
    form.dispatchEvent(new Event("done"));
    location.assign(response.url);
  } else {
    document.getElementById(form.dataset.into.split(" ")[0]).scrollIntoView({ block: "nearest" });
  }
});
