// What a person can do to a node. The side panel and each page about a node offer all of these.

import { h } from "../core/dom.js";
import { isArea } from "../core/kinds.js";
import { forStewards } from "../ui/change.js";
import { markStale } from "../ui/stale.js";

/** `run(node)` may count on the fragments `brief` and `warnings`. A viewer gets those for `anyone`. */
const ACTIONS = [{ label: "Mark stale", appliesTo: (node) => !isArea(node), run: markStale }];

export function actionButtons(node) {
  const offered = ACTIONS.filter(({ appliesTo }) => appliesTo(node));
  return offered.map(({ label, run, anyone }) => {
    const button = h("button", { onclick: () => run(node) }, label);
    return anyone ? button : forStewards(button);
  });
}
