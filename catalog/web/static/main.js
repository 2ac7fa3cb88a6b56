// Starts the page: the top bar, and the view that the address names.

import { onUnauthorized } from "./core/api.js";
import { h } from "./core/dom.js";
import { go, onRoute, toNode } from "./core/router.js";
import { mapView } from "./map/view.js";
import { searchBox } from "./ui/search.js";
import { askToSignIn, sessionBadge } from "./ui/session.js";
import { empty, load } from "./ui/states.js";
import { themeButton } from "./ui/theme.js";

const VIEWS = new Map([
  ["", fromFile("home", "homePage")],
  ["map", mapView],
  ["impact", fromFile("reach", "impactPage")],
  ["origins", fromFile("reach", "originsPage")],
  ["explain", fromFile("explain", "explainPage")],
  ["path", fromFile("path", "pathPage")],
  ["owners", fromFile("owners", "ownersPage")],
  ["owner", fromFile("owners", "ownerPage")],
  ["unowned", fromFile("owners", "unownedPage")],
  ["search", fromFile("search", "searchPage")],
  ["console", fromFile("console", "consolePage")],
]);
const notFound = page(() => empty("There is no such page.", h("a", { href: "#/" }, "Overview")));

/** A view that is built anew for each address. The map instead keeps its camera. */
function page(render) {
  return () => {
    const element = h("div.page");
    return { element, show: (params) => load(element, () => render(params)) };
  };
}

/** A page's code is fetched when it is first opened, so that the first picture comes sooner. */
function fromFile(file, name) {
  return page(async (params) => (await import(`./pages/${file}.js`))[name](params));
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
onUnauthorized(askToSignIn);
document.querySelector(".top").append(search, themeButton(), sessionBadge());
onRoute(show);
