// Small pieces that several views share.

import { fill, h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { number, place, sentence, words } from "../core/format.js";
import { fullName, homeOf, labelOf, lookOf, stalenessOf, toneOf } from "../core/kinds.js";
import { href, toAsset, toNode } from "../core/router.js";
import { icon } from "./icons.js";

const STALE_TONES = { stale: "bad", flagged: "warn", outdated: "warn" };
const SEVERITY_TONES = { ERROR: "bad", WARNING: "warn" };

export const badge = (text, tone, title) => h("span.badge", { class: tone, title }, text);

export const tile = (node) => h("span.tile", { class: toneOf(node) }, icon(lookOf(node)));

export function badgesOf(node) {
  const staleness = stalenessOf(node);
  return [
    staleness && badge(sentence(staleness), STALE_TONES[staleness]),
    node.deprecations?.some((each) => each.node.id === node.id) && badge("Deprecated", "warn"),
    node.verified === true && badge("Verified", "good"),
    node.verified === false && badge("Unverified"),
    node.published === true && badge("Published", "info"),
    node.published === false && badge("Unpublished"),
    node.placeholder && badge("Undeclared", "warn", "Referred to, but declared by no source"),
  ];
}

export function nodeLabel(node, note) {
  const about = [labelOf(node), homeOf(node), note].filter(Boolean).join(" · ");
  return [tile(node), h("span.words", h("span.name", node.name), h("small", about))];
}

/** A node as one line of a list. With `to: null`, it is no link. */
export function nodeRow(node, { note, to = toNode(node), aside } = {}) {
  return h(
    to ? "a.node-row" : "div.node-row",
    { href: to },
    nodeLabel(node, note),
    h("span.aside", aside, badgesOf(node)),
  );
}

export const nodeLink = (node, to = toNode(node)) => h("a", { href: to }, fullName(node));

/** For an answer that gives only the id. */
export const idLink = (id) => h("a", { href: toAsset({ id }) }, id.slice(id.indexOf(":") + 1));

/** A link only if it leads to the web: `javascript:` and the like stay text. */
export function outsideLink(url) {
  const isWeb = /^https?:\/\//i.test(url);
  return isWeb ? h("a", { href: url, rel: "noreferrer noopener", target: "_blank" }, url) : url;
}

/** A count, or the element that will hold one. */
export const totalOf = (total) => (Number.isFinite(total) ? h("span.total", number(total)) : total);

/** Nothing, if it has no content. */
export function card(title, total, ...content) {
  const isEmpty = !content.flat(Infinity).some(Boolean);
  return !isEmpty && h("section.box", h("h2", title, totalOf(total)), content);
}

/** A list that came whole, of which the first few show until all are asked for. */
export function rowsOf(items, row, few = 10) {
  const item = (each) => h("li", row(each));
  const rows = h("ul.rows", items.slice(0, few).map(item));
  function onclick() {
    rows.append(...items.slice(few).map(item));
    focusOn(rows.children[few].querySelector("a") ?? rows.children[few]);
    fill(footer);
  }
  const more = [
    `Showing ${few} of ${number(items.length)}`,
    h("button", { type: "button", onclick }, "Show all"),
  ];
  const footer = h("div.more", items.length > few && more);
  return h("div.list", rows, footer);
}

/** The same under a small heading, or nothing if there are no items. */
export const subsection = (title, items, row) =>
  items.length > 0 && h("section", h("h3", title, totalOf(items.length)), rowsOf(items, row));

/** Pairs of a label and a value. One with no value is left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => (value || value === 0) && value.length !== 0);
  return known.length
    ? h(
        "dl.facts",
        known.map(([k, v]) => [h("dt", k), h("dd", v)]),
      )
    : null;
}

/** Any JSON value, as nested facts. */
export function jsonFacts(value) {
  if (value === null || value === undefined) return null;
  if (typeof value !== "object") return String(value);
  if (!Array.isArray(value)) {
    return facts(Object.entries(value).map(([key, each]) => [sentence(key), jsonFacts(each)]));
  }
  return value.some((each) => typeof each === "object") ? value.map(jsonFacts) : value.join(", ");
}

export function table(headings, rows) {
  const line = (cell, values) =>
    h(
      "tr",
      values.map((value) => h(cell, [value])),
    );
  const body = h(
    "tbody",
    rows.map((row) => line("td", row)),
  );
  return h("div.scrolls", { tabindex: 0 }, h("table", h("thead", line("th", headings)), body));
}

/** What an answer cannot know. */
export function gapList(gaps) {
  if (!gaps.length) return null;
  const title = h("strong", icon("warning"), "This answer may be incomplete");
  return h(
    "div.callout.warn",
    title,
    h(
      "ul",
      gaps.map((gap) => h("li", gap.message)),
    ),
  );
}

export function findingRow(finding, { aside, note } = {}) {
  const { severity, code, message, node } = finding;
  return h(
    "div.entry",
    h(
      "div.line",
      badge(words(code), SEVERITY_TONES[severity], sentence(severity)),
      node && nodeLink(node),
      aside,
    ),
    h("p", message),
    finding.file && h("code", place(finding)),
    note && h("small", note),
  );
}

/** The views of one node. */
export function nodeTabs(ref, current) {
  const tab = (view) =>
    h(
      "a",
      { href: href(view, { ref }), "aria-current": view === current && "page" },
      view === "asset" ? "Details" : sentence(view),
    );
  return h(
    "nav.segments",
    { "aria-label": "Views of this node" },
    ["asset", "map", "origins", "impact", "explain"].map(tab),
  );
}

export const pageHeading = (title, ...actions) =>
  h("header.heading", h("h1", title), h("div.buttons", actions));

export function heading(node, ...actions) {
  const about = [labelOf(node), homeOf(node)].filter(Boolean).join(" · ");
  const title = h("div.words", h("small", about), h("h1", { title: node.name }, node.name));
  return h("header.heading", tile(node), title, h("div.buttons", actions));
}
