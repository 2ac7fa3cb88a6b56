// Every view, by the name that it has in the address, and those that the top bar leads to.

import { beginView } from "./core/changes.js";
import { h } from "./core/dom.js";
import { mapView } from "./map/view.js";
import { empty, load } from "./ui/states.js";
import { pageHeading } from "./ui/widgets.js";

export const VIEWS = new Map([
  ["", fromFile("home", "homePage")],
  ["map", mapView],
  ["asset", fromFile("asset", "assetPage")],
  ["impact", fromFile("reach", "impactPage")],
  ["origins", fromFile("reach", "originsPage")],
  ["explain", fromFile("explain", "explainPage")],
  ["path", fromFile("path", "pathPage")],
  ["owners", fromFile("owners", "ownersPage")],
  ["owner", fromFile("owners", "ownerPage")],
  ["unowned", fromFile("owners", "unownedPage")],
  ["mine", fromFile("mine", "minePage")],
  ["pii", fromFile("pii", "piiPage")],
  ["findings", fromFile("findings", "findingsPage")],
  ["drift", fromFile("findings", "driftPage")],
  ["unused", fromFile("unused", "unusedPage")],
  ["coverage", fromFile("coverage", "coveragePage")],
  ["deprecations", fromFile("stewardship", "deprecationsPage")],
  ["corrections", fromFile("stewardship", "correctionsPage")],
  ["health", fromFile("health", "healthPage")],
  ["search", fromFile("search", "searchPage")],
  ["console", fromFile("console", "consolePage")],
]);

export const NAVIGATION = [
  ["", "Overview"],
  ["mine", "Mine"],
  ["map", "Map"],
  ["path", "Path"],
  ["owners", "Owners"],
  ["pii", "Govern"],
  ["console", "Console"],
];

export const notFound = page(() => [
  pageHeading("No such page"),
  empty("The link may be mistyped.", h("a", { href: "#/" }, "Go to the overview")),
]);

/** A view that is built anew for each address. The map instead keeps its camera. */
function page(render) {
  return () => {
    const element = h("div.page");
    function show(params, refreshed) {
      beginView();
      return load(element, () => render(params), refreshed);
    }
    return { element, show };
  };
}

/** A page's code is fetched when it is first opened, so that the first picture comes sooner. */
function fromFile(file, name) {
  return page(async (params) => (await import(`./pages/${file}.js`))[name](params));
}
