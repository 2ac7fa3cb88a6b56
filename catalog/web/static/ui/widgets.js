// Small pieces that several views share.

import { h } from "../core/dom.js";
import { number, place, sentence, words } from "../core/format.js";
import { homeOf, labelOf, lookOf, stalenessOf, toneOf } from "../core/kinds.js";
import { href, toNode } from "../core/router.js";
import { icon } from "./icons.js";

const STALE_TONES = { stale: "bad", flagged: "warn", outdated: "warn" };
const SEVERITY_TONES = { ERROR: "bad", WARNING: "warn" };

export const badge = (text, tone, title) => h("span.badge", { class: tone, title }, text);

export const tile = (node) => h("span.tile", { class: toneOf(node) }, icon(lookOf(node)));

export function badgesOf(node) {
  const staleness = stalenessOf(node);
  return [
    staleness && badge(sentence(staleness), STALE_TONES[staleness]),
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

/** A node as one line of a list. */
export function nodeRow(node, { note, to = toNode(node), aside } = {}) {
  return h(
    "a.node-row",
    { href: to },
    nodeLabel(node, note),
    h("span.aside", aside, badgesOf(node)),
  );
}

export const nodeLink = (node, to = toNode(node)) => h("a", { href: to }, node.name);

/** A link only if it leads to the web: `javascript:` and the like stay text. */
export function outsideLink(url) {
  const isWeb = /^https?:\/\//i.test(url);
  return isWeb ? h("a", { href: url, rel: "noreferrer noopener", target: "_blank" }, url) : url;
}

export function card(title, total, ...content) {
  return h(
    "section.box",
    h("h2", title, total !== null && h("span.total", number(total))),
    content,
  );
}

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
  return h("div.scrolls", h("table", h("thead", line("th", headings)), body));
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

export function findingRow(finding) {
  const { severity, code, message, node } = finding;
  return h(
    "div.entry",
    h(
      "div.line",
      badge(words(code), SEVERITY_TONES[severity], sentence(severity)),
      node && nodeLink(node),
    ),
    h("p", message),
    finding.file && h("code", place(finding)),
  );
}

/** The views of one node. */
export function nodeTabs(ref, current) {
  const tab = (view) =>
    h(
      "a",
      { href: href(view, { ref }), "aria-current": view === current && "page" },
      sentence(view),
    );
  return h(
    "nav.segments",
    { "aria-label": "Views of this node" },
    ["map", "origins", "impact", "explain"].map(tab),
  );
}

export function heading(node, ...actions) {
  const about = [labelOf(node), homeOf(node)].filter(Boolean).join(" · ");
  const title = h("div.words", h("small", about), h("h1", { title: node.name }, node.name));
  return h("header.heading", tile(node), title, h("div.buttons", actions));
}
