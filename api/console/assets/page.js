// Brings parts of the page up to date from a fresh copy of it. All markup is the server's.

const trouble = document.getElementById("trouble");

function report(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

// morph changes only what differs, which keeps the focus, the selection and the scroll position.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) {
    old.replaceWith(fresh);
  } else if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.isEqualNode(fresh)) {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    const had = [...old.childNodes], has = [...fresh.childNodes];
    has.forEach((child, i) => (had[i] ? morph(had[i], child) : old.append(child)));
    had.slice(has.length).forEach((child) => child.remove());
  }
}

let latest = 0;

// update gives the response, unless there was none or a later request has overtaken it.
export async function update(ids, url, options) {
  const turn = ++latest;
  let response, page;
  try {
    response = await fetch(url, options);
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    if (turn === latest) report(trouble.dataset.unreachable);
    return;
  }
  if (turn !== latest) return;
  if (signedOut(response)) {
    report(trouble.dataset.signedOut);
  } else if (!response.ok) {
    report(page.getElementById("failure")?.textContent ?? response.statusText);
  } else {
    report("");
    for (const id of ids) if (page.getElementById(id)) morph(document.getElementById(id), page.getElementById(id));
    document.dispatchEvent(new Event("updated"));
  }
  return response;
}

export const signedOut = (response) => new URL(response.url).pathname === "/console/sign-in";

// send posts a form, and shows the reply in the parts that its data-into names.
export function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  return update(form.dataset.into.split(" "), form.getAttribute("action"), { method: "POST", body });
}

// settled runs a function once the typing has paused. What it returns has a cancel.
export function settled(ms, run) {
  let timer;
  const cancel = () => clearTimeout(timer);
  return Object.assign(() => { cancel(); timer = setTimeout(run, ms); }, { cancel });
}
