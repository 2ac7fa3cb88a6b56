// Search as you type: a combobox over the `search` field.

import { query } from "../core/ask.js";
import { fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { go, href } from "../core/router.js";
import { icon } from "./icons.js";
import { failure } from "./states.js";
import { nodeLabel } from "./widgets.js";

const PAUSE_MS = 90;
const CHOSEN = "insertReplacementText";
const ID_PREFIX = /^(dataset|column|source|consumer|analysis|insight|page|user|group):/; // not indexed
const SEARCH = `query ($text: String!, $kinds: [NodeKind!]) {
  search(text: $text, kinds: $kinds, first: 8) { corrected totalCount nodes { ...brief } }
}`;

export const correction = (used) => `Nothing matches as typed. These match “${used}”.`;

let boxes = 0;

/**
 * With `listsAll`, the last option leads to the page of every match. With `field`, the attributes of
 * a form's input, it keeps what is typed, and a match only puts its id there if it is chosen.
 */
export function searchBox({ label, onPick, kinds = null, value = "", shortcut, listsAll, field }) {
  const id = `matches-${++boxes}`;
  const list = h("div.matches", { id, role: "listbox", "aria-label": "Matches", hidden: true });
  const input = h("input", {
    value,
    placeholder: field ? "Search, or type a name" : label,
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
    ...field,
  });
  let options = [];
  let active = 0;
  let pending = null; // the search for what is typed now

  function open(content) {
    list.hidden = !content;
    input.ariaExpanded = String(Boolean(content));
    options = [...fill(list, content).querySelectorAll(".node-row")];
    activate(field ? null : 0);
  }

  function activate(index) {
    active = index === null ? -1 : (index + options.length) % options.length || 0;
    options.forEach((option, each) => (option.ariaSelected = String(each === active)));
    input.ariaActiveDescendantElement = options[active] ?? null;
  }

  function option(content, choose) {
    const onclick = () => ((input.value = value), open(null), choose());
    return h("div.node-row", { role: "option", onclick }, content);
  }

  function enter({ id }) {
    input.value = id;
    input.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: CHOSEN }));
  }

  const hint = (text) => h("p.hint", { role: "option", "aria-disabled": "true" }, text);

  function matches({ nodes, totalCount, corrected }, text) {
    const more = totalCount - nodes.length;
    const seeAll = () => go(href("search", { text }));
    return [
      corrected && hint(correction(corrected)),
      nodes.map((node) => option(nodeLabel(node), () => (field ? enter : onPick)(node))),
      !totalCount && hint(`Nothing matches “${text}”.`),
      more > 0 && listsAll && option(`See all ${count(totalCount, "match", "matches")}`, seeAll),
      more > 0 && !listsAll && hint(`${number(more)} more. Keep typing.`),
    ];
  }

  async function search(text) {
    const isCurrent = () => input.value.trim() === text && document.activeElement === input;
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (!isCurrent()) return;
    const content = await query(SEARCH, { text: text.replace(ID_PREFIX, ""), kinds }).then(
      (d) => matches(d.search, text),
      failure,
    );
    if (isCurrent()) open(content);
  }

  input.addEventListener("input", ({ inputType }) => {
    if (input.value.trim() && inputType !== CHOSEN) pending = search(input.value.trim());
    else open(null);
  });
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) (event.preventDefault(), activate(Math.max(active + step, -1)));
    if (event.key === "Escape" && !list.hidden) (event.preventDefault(), open(null));
    if (event.key !== "Enter") return;
    if (!field) await pending;
    else if (options[active]) event.preventDefault(); // it chooses, and does not submit the form
    options[active]?.click();
  });
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", () => open(null));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  if (shortcut) focusOnKey(input, shortcut);
  return h("div.search", icon("search"), input, shortcut && h("kbd", shortcut), list);
}

function focusOnKey(input, key) {
  addEventListener("keydown", (event) => {
    if (event.key !== key || event.target.closest("input, select, textarea, dialog")) return;
    event.preventDefault();
    input.focus();
  });
}
