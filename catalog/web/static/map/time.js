// Choosing a past time or a period, and the banner that says so above every such view.

import { query } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { pointAt, utc } from "../core/past.js";
import { changed, go, onRoute, route, timesOf } from "../core/router.js";
import { askInDialog, field } from "../ui/dialog.js";

const REVISIONS = "{ revisions(first: 30) { nodes { number at source } } }";
const CHANGES = "query ($since: String!) { mapChanges(since: $since) { since } }";

export function timeBanner() {
  const element = h("section.past", { "aria-label": "Time shown" });
  let shown;
  onRoute(() => {
    const { at, since } = timesOf(route());
    const key = JSON.stringify([at, since]);
    element.hidden = !at && !since;
    if (key === shown || element.hidden) return;
    shown = key;
    const when = h("span", at ?? "now");
    if (at)
      pointAt(at).then(
        (it) => fill(when, `${utc(it.at)}, revision ${it.revision}`),
        () => {},
      ); // the view says why
    fill(
      element,
      h("p", h("strong", since ? `Changes from ${since} to ` : "The past: ", when), " · read-only"),
      at && h("small", "Use and the health of sources are today's."),
      h("button", { onclick: chooseTime }, "Another time"),
      h("button", { onclick: () => go(changed({ at: null, since: null })) }, "Back to now"),
    );
  });
  return element;
}

export async function chooseTime() {
  const now = timesOf(route());
  const input = (name, placeholder) =>
    h("input", { name, placeholder, value: now[name], list: "revisions", autocomplete: "off" });
  const choices = h("datalist", { id: "revisions" });
  const choice = ({ number, at, source }) =>
    h("option", { value: `r${number}` }, `${utc(at)}, ${source}`);
  query(REVISIONS).then(
    ({ revisions }) => fill(choices, revisions.nodes.map(choice)),
    () => {},
  );
  const chosen = await askInDialog({
    title: "Go back in time",
    content: [
      field("As it was at", input("at", "now")),
      route().view === "map" && field("Mark what changed since", input("since", "Mark nothing")),
      h("p.hint", "Such as 2026-03-31, yesterday, 3d or r12. Times are UTC, and days count whole."),
      choices,
    ],
    action: "Show",
    async submit(values) {
      const [at, since] = [values.at.trim() || null, values.since?.trim() || null];
      if (at) await pointAt(at);
      if (since) await query(CHANGES, { since }, { asOf: at });
      return { at, since };
    },
  });
  if (chosen) go(changed({ ...chosen, ...(chosen.since && { select: "changes" }) }));
}
