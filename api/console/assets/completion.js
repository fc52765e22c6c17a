// Offers JSON Schema's keywords, types and formats in a text area, where they can stand.

const words = (text) => text.split(/\s+/);
const keywords = words(`type description properties required items enum default minimum maximum minLength maxLength minItems maxItems
  pattern format const title examples additionalProperties anyOf oneOf allOf not $ref $defs exclusiveMinimum exclusiveMaximum multipleOf
  uniqueItems prefixItems contains minProperties maxProperties patternProperties propertyNames dependentRequired if then else
  deprecated x-deprecation $schema $comment`);
const values = new Map([
  ["type", words("string integer number boolean object array null")],
  ["format", words("date-time date time duration email hostname ipv4 ipv6 uri uuid regex")],
]);
// The values of these hold schemas by name, and those of the next hold none.
const named = words("properties patternProperties $defs definitions dependentSchemas");
const data = words("default const enum examples required dependentRequired x-deprecation");

// suggest takes the text up to the caret.
function suggest(text) {
  const open = []; // the objects and arrays around the caret
  for (const { 0: token, 1: content, 2: closed, index } of text.matchAll(/"((?:[^"\\\n]|\\.)*)("?)|[{}[\],:]/g)) {
    const top = open.at(-1);
    if (token === "{" || token === "[") {
      const isData = top?.holds === "data" || (top?.holds === "schema" && data.includes(top.key));
      const holds = isData ? "data" : token === "[" ? "list" : top?.holds === "schema" && named.includes(top.key) ? "names" : "schema";
      open.push({ holds, atKey: token === "{", isObject: token === "{", key: holds === "list" ? top?.key : "" });
    } else if (token === "}" || token === "]") {
      open.pop();
    } else if (!top) {
      continue;
    } else if (token === "," || token === ":") {
      top.atKey = token === "," && top.isObject;
    } else if (!closed && index + token.length === text.length && (top.holds === "schema" || top.holds === "list")) {
      const options = top.atKey ? keywords : (values.get(top.key) ?? []);
      return { typed: content, isKey: top.atKey, options: options.filter((word) => word.toLowerCase().startsWith(content.toLowerCase())) };
    } else if (top.atKey) {
      top.key = content;
    }
  }
  return { options: [] };
}

export function complete(area) {
  const list = Object.assign(document.createElement("div"), { id: area.id + "-words", className: "suggestions", role: "listbox", tabIndex: -1, hidden: true });
  area.after(list);
  area.ariaAutoComplete = "list";
  area.setAttribute("aria-controls", list.id);
  let offer, chosen;

  const choose = (i) => {
    chosen = (i + offer.options.length) % offer.options.length;
    [...list.children].forEach((option, j) => (option.ariaSelected = j === chosen));
    area.setAttribute("aria-activedescendant", list.children[chosen].id);
    list.children[chosen].scrollIntoView({ block: "nearest" });
  };
  const close = () => {
    list.hidden = true;
    area.removeAttribute("aria-activedescendant");
  };
  const take = (word) => {
    const caret = area.selectionStart, isClosed = area.value[caret] === '"';
    area.setSelectionRange(caret - offer.typed.length, caret);
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, isClosed ? word : word + (offer.isKey ? '": ' : '"'));
    close();
  };

  area.addEventListener("input", () => {
    const before = area.value.slice(0, area.selectionStart), lines = before.split("\n"), style = getComputedStyle(area);
    offer = suggest(before);
    if (offer.options.length === 0) return close();
    list.replaceChildren(...offer.options.map((word, i) => Object.assign(document.createElement("div"), { id: `${list.id}-${i}`, role: "option", textContent: word })));
    list.style.top = `calc(${style.paddingTop} + ${lines.length} * ${style.lineHeight} - ${area.scrollTop}px)`;
    list.style.left = `min(100% - 12rem, ${style.paddingLeft} + ${lines.at(-1).length - offer.typed.length - 1}ch - ${area.scrollLeft}px)`;
    list.hidden = false;
    choose(0);
  });
  area.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing || event.key === "Shift" || event.key === "Enter") return;
    const act = { ArrowDown: () => choose(chosen + 1), ArrowUp: () => choose(chosen - 1), Escape: close }[event.key];
    if (!act) return close();
    event.preventDefault();
    act();
  });
  // A phone's keyboard has no Enter to press down.
  area.addEventListener("beforeinput", (event) => {
    if (list.hidden || event.inputType !== "insertLineBreak") return;
    event.preventDefault();
    take(offer.options[chosen]);
  });
  list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // keeps the focus in the text
    if (event.target.role === "option") take(event.target.textContent);
  });
  area.addEventListener("blur", close);
  area.addEventListener("mousedown", close);
}
