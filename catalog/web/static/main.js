// Starts the page: the top bar, and the view that the address names.

import { onUnauthorized } from "./core/api.js";
import { h } from "./core/dom.js";
import { go, onRoute, toNode } from "./core/router.js";
import { mapView } from "./map/view.js";
import { consolePage } from "./pages/console.js";
import { explainPage } from "./pages/explain.js";
import { homePage } from "./pages/home.js";
import { ownerPage, ownersPage, unownedPage } from "./pages/owners.js";
import { pathPage } from "./pages/path.js";
import { impactPage, originsPage } from "./pages/reach.js";
import { searchPage } from "./pages/search.js";
import { searchBox } from "./ui/search.js";
import { empty, load } from "./ui/states.js";
import { themeButton } from "./ui/theme.js";
import { askForToken, signOutButton } from "./ui/token.js";

const VIEWS = new Map([
  ["", page(homePage)],
  ["map", mapView],
  ["impact", page(impactPage)],
  ["origins", page(originsPage)],
  ["explain", page(explainPage)],
  ["path", page(pathPage)],
  ["owners", page(ownersPage)],
  ["owner", page(ownerPage)],
  ["unowned", page(unownedPage)],
  ["search", page(searchPage)],
  ["console", page(consolePage)],
]);
const notFound = page(() => empty("There is no such page.", h("a", { href: "#/" }, "Overview")));

/** A view that is built anew for each address. The map instead keeps its camera. */
function page(render) {
  return () => {
    const element = h("div.page");
    return { element, show: (params) => load(element, () => render(params)) };
  };
}

let current = null;

function show({ view, params, refreshed }) {
  if (current?.name !== view) {
    current = { name: view, ...(VIEWS.get(view) ?? notFound)() };
    document.querySelector("main").replaceChildren(current.element);
  }
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${view}` ? "page" : null;
  }
  document.title = [params.get("ref"), view, "lineage"].filter(Boolean).join(" · ");
  current.show(params, refreshed);
}

const search = searchBox({
  label: "Search the catalog",
  shortcut: "/",
  onPick: (node) => go(toNode(node)),
  listsAll: true,
});
document.querySelector(".top").append(search, themeButton(), signOutButton);
onUnauthorized(askForToken);
onRoute(show);
