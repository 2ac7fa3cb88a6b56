// The time that a view is of. With `at` in the address, every answer is the catalog's of then.

import { query } from "./api.js";
import { route, timesOf } from "./router.js";

const POINT = "query ($at: String!) { asOf(at: $at) { at revision } }";

let last = null;

/** A view of the past, or of changes, offers no write. */
export const isPast = () => Object.values(timesOf(route())).some(Boolean);

/** `{ at, revision }`, asked once, so that "today" or "3d" means one moment to all of a view. */
export function pointAt(at) {
  if (last?.at !== at) {
    const asked = (last = { at, point: query(POINT, { at }).then(({ asOf }) => asOf) });
    asked.point.catch(() => last === asked && (last = null));
  }
  return last.point;
}

/** What a request adds to be answered as of the view's time; nothing in the present. */
export async function extensions() {
  const { at } = timesOf(route());
  if (!at) return undefined;
  return { asOf: /^r/i.test(at) ? at : (await pointAt(at)).at };
}

/** A time as the command line writes it. */
export const utc = (moment) => `${moment.slice(0, 10)} ${moment.slice(11, 16)} UTC`;
