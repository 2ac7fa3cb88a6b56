// What one person answers for and watches, and what of that needs their attention.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { sentence, time } from "../core/format.js";
import { go, href, toAsset } from "../core/router.js";
import { author } from "../ui/change.js";
import { list } from "../ui/list.js";
import { reasonsOf } from "../ui/ownership.js";
import { searchBox } from "../ui/search.js";
import { me } from "../ui/session.js";
import { empty, later } from "../ui/states.js";
import { unwatch } from "../ui/watch.js";
import { badge, gapList, nodeLink, nodeRow, pageHeading } from "../ui/widgets.js";

const OWNER = "lineage.owner";
const GRAVE = ["BROKEN", "FAILED", "STALE", "BREACHED"];

export async function minePage(params) {
  const { name } = await me();
  const who = params.get("who") ?? name ?? localStorage.getItem(OWNER) ?? (await author());
  const picker = searchBox({
    label: who ? "See another owner's" : "Find yourself or your team",
    kinds: ["USER", "GROUP"],
    onPick: ({ id }) => (localStorage.setItem(OWNER, id), go(href("mine", { who: id }))),
  });
  if (!who) {
    return [
      pageHeading("Mine", picker),
      empty("Nobody signs in here, so pick an owner. This browser remembers it."),
    ];
  }
  const { principal, gaps } = await ask("mine", { who }, "principal { name } gaps { message }");
  const isOwn = !name || !params.has("who"); // a token ends only its own watches
  const part = (name, spec) =>
    later(() => list({ name, of: `mine.${name}`, args: { who }, ...spec }));
  const attention = part("attention", {
    title: "Needs attention",
    select: "trouble message node { ...brief }",
    size: 25,
    row: concernRow,
    none: "Nothing needs attention.",
  });
  const watches = part("watches", {
    title: "Watches",
    select: "node by at watched { ...brief }",
    size: 10,
    row: (each) => watchRow(each, isOwn),
    none: "Nothing. Choose Watch on any asset's page.",
  });
  const holdings = part("holdings", {
    title: "Answers for",
    select: "ties { ...why } node { ...brief }",
    size: 10,
    row: ({ node, ties }) => nodeRow(node, { to: toAsset(node), note: reasonsOf(ties) }),
    none: "Nothing.",
  });
  return [
    pageHeading(`Mine: ${principal?.name ?? who}`, picker),
    gapList(gaps),
    h("div.with-side", attention, h("div.pile", watches, holdings)),
  ];
}

function concernRow({ trouble, node, message }) {
  const aside = badge(sentence(trouble), GRAVE.includes(trouble) ? "bad" : "warn");
  return nodeRow(node, { to: toAsset(node), note: message, aside });
}

function watchRow(watch, isOwn) {
  const { node: id, at, watched } = watch;
  const onclick = () => unwatch(watched ?? { id, name: id }, watch);
  const since = `${watched ? "Since" : "No longer in the catalog. Watched since"} ${time(at)}`;
  return h(
    "div.node-row",
    h("span.words", watched ? nodeLink(watched, toAsset(watched)) : id, h("small", since)),
    isOwn && h("button", { onclick }, "Stop"),
  );
}
