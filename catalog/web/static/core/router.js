// All of a view's state is in its address, `#/view?name=value`, so links and Back just work.

import { kindOfId } from "./kinds.js";

const REFRESH = "lineage:refresh";

// The views whose every part can be answered as of a past time.
const TIMED = "map asset impact origins explain path owners owner unowned search".split(" ");

/** The time that a view is of, and from when the map marks changes. Each may be null. */
export const timesOf = ({ view, params }) => ({
  at: (TIMED.includes(view) && params.get("at")) || null,
  since: (view === "map" && params.get("since")) || null,
});

/** A list becomes a repeated parameter; null and undefined are left out. The time stays. */
export function href(view, values = {}, base = "") {
  const params = new URLSearchParams(base);
  const here = route();
  const times = base || !TIMED.includes(here.view) ? {} : timesOf({ ...here, view });
  for (const [name, value] of Object.entries({ ...values, ...times, ...values })) {
    params.delete(name);
    for (const each of [value ?? []].flat()) params.append(name, each);
  }
  const text = params.toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
  return `#/${view}${text && "?"}${text}`;
}

export function route() {
  const [, view = "", search = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, params: new URLSearchParams(search) };
}

/** The present address, with some values changed. */
export function changed(values) {
  const { view, params } = route();
  return href(view, values, params);
}

export function go(address) {
  location.hash = address;
}

/** Notes some state in the address, without showing the view again or adding a step to Back. */
export const remember = (values) => history.replaceState(null, "", changed(values));

/** Shows the present view again, after something was written. */
export const refresh = () => dispatchEvent(new Event(REFRESH));

export function onRoute(show) {
  addEventListener("hashchange", () => show({ ...route(), navigated: true }));
  addEventListener(REFRESH, () => show({ ...route(), refreshed: true }));
  show(route());
}

const isPrincipal = (id) => ["USER", "GROUP"].includes(kindOfId(id));

/** A node on the map. */
export const toNode = ({ id }) => href(isPrincipal(id) ? "owner" : "map", { ref: id });

/** A node's own page. */
export const toAsset = ({ id }) => href(isPrincipal(id) ? "owner" : "asset", { ref: id });
