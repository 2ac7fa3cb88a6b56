// Starts the page: the top bar, and the view that the address names.

import { onUnauthorized } from "./core/api.js";
import { pollForChanges } from "./core/changes.js";
import { h } from "./core/dom.js";
import { focusOn } from "./core/focus.js";
import { go, href, onRoute, toNode } from "./core/router.js";
import { timeBanner } from "./map/time.js";
import { GOVERNANCE } from "./ui/govern.js";
import { notices } from "./ui/notices.js";
import { searchBox } from "./ui/search.js";
import { askToSignIn, sessionBadge } from "./ui/session.js";
import { themeButton } from "./ui/theme.js";
import { NAVIGATION, VIEWS, notFound } from "./views.js";

let current = null;

async function show({ view, params, refreshed, navigated }) {
  if (current?.name !== view) {
    current = { name: view, ...(VIEWS.get(view) ?? notFound)() };
    document.querySelector("main").replaceChildren(current.element);
  }
  const entry = GOVERNANCE.has(view) ? "pii" : view;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${entry}` ? "page" : null;
  }
  // The view hands the focus on to its heading, once it has one.
  const isElsewhere = !current.element.contains(document.activeElement);
  if (navigated ? isElsewhere : refreshed && document.activeElement === document.body) {
    focusOn(current.element);
  }
  await current.show(params, refreshed);
  const title = document.querySelector("main h1")?.textContent;
  document.title = [view && title, view, "lineage"].filter(Boolean).join(" · ");
}

const search = searchBox({
  label: "Search the catalog",
  shortcut: "/",
  onPick: (node) => go(toNode(node)),
  listsAll: true,
});
onUnauthorized(askToSignIn);
document.querySelector(".top").append(search, themeButton(), sessionBadge());
const link = ([view, label]) => h("a", { href: href(view, { at: null, since: null }) }, label);
document.querySelector(".top nav").append(...NAVIGATION.map(link));
document.querySelector("main").before(timeBanner(), notices);
onRoute(show);
pollForChanges();
