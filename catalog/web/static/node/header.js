// The top of each page about one node: its name, views and actions, and why it may not be trusted.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { changed, remember } from "../core/router.js";
import { icon } from "../ui/icons.js";
import { announce } from "../ui/notices.js";
import { heading, nodeTabs } from "../ui/widgets.js";
import { actionButtons } from "./actions.js";
import { warnings } from "./warnings.js";

/** The node that the address names, with what `nodeHeader` needs. */
export const nodeOf = (params) =>
  ask("node", { ref: params.get("ref") ?? "" }, "...brief ...warnings");

/** `badges` go beside its views, `text` below them, and `link` before its actions. */
export function nodeHeader(node, view, { badges, text, link } = {}) {
  const copy = h("button", { onclick: () => copyLink(node) }, icon("link"), "Copy link");
  return [
    heading(node, link, actionButtons(node), copy),
    h("div.line.apart", nodeTabs(node.id, view), badges),
    text,
    warnings(node),
  ];
}

/** By id, since a name may come to fit another node too. The clipboard needs HTTPS or localhost. */
async function copyLink({ id }) {
  const link = new URL(changed({ ref: id }), location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    announce("The link is copied.");
  } catch {
    remember({ ref: id });
    announce("The browser keeps its clipboard closed. Copy the link from the address bar.");
  }
}
