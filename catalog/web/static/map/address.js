// The map's state, read from and written to the address.

import { changed, route } from "../core/router.js";

const NOTHING_SELECTED = { select: null, from: null, to: null, group: null };
export const GROUP_PAGE = 10;

/** The arguments of the `map` field. */
export function variablesOf(params) {
  const steps = /^\d{1,4}$/.test(params.get("steps")) ? Number(params.get("steps")) : null;
  return {
    ref: params.get("ref"),
    steps,
    include: params.getAll("include"),
    expand: expansionsOf(params),
    unfold: params.getAll("unfold"),
    column: params.get("column"),
  };
}

/** `{ node }`, `{ from, to }`, `{ group }` or null. With none named, the focus is selected. */
export function selectionOf(params, focus) {
  if (params.has("from")) return { from: params.get("from"), to: params.get("to") };
  if (params.has("group")) return { group: params.get("group") };
  const node = params.get("select") ?? params.get("column") ?? focus?.id;
  return node ? { node } : null;
}

export const selectingNode = (id) => changed({ ...NOTHING_SELECTED, column: null, select: id });
export const selectingNothing = () => selectingNode("");
export const selectingColumn = (id) => changed({ ...NOTHING_SELECTED, column: id });
export const selectingEdge = (from, to) => changed({ ...NOTHING_SELECTED, from, to });
export const selectingGroup = (group) => changed({ ...NOTHING_SELECTED, group });

/** Selects a node, and adds it to the map if it is not there. */
export function revealing(id, isShown) {
  const include = [...route().params.getAll("include"), ...(isShown ? [] : [id])];
  return changed({ ...NOTHING_SELECTED, column: null, select: id, include });
}

export function togglingColumns(id) {
  const unfold = new Set(route().params.getAll("unfold"));
  if (!unfold.delete(id)) unfold.add(id);
  return changed({ unfold: [...unfold] });
}

/** One more hop from a node; or, with `members`, that many more out of its group. */
export function expanding(id, direction, members = 0) {
  const all = expansionsOf(route().params);
  const known = all.find((each) => each.id === id && each.direction === direction);
  if (known) known.members += members;
  else all.push({ id, direction, members });
  return changed({ expand: all.map(textOf) });
}

export function collapsing(id, direction) {
  const others = (each) => each.id !== id || each.direction !== direction;
  return changed({ expand: expansionsOf(route().params).filter(others).map(textOf) });
}

const textOf = ({ id, direction, members }) => `${direction.toLowerCase()}.${members}.${id}`;

function expansionsOf(params) {
  return params
    .getAll("expand")
    .map((text) => text.match(/^(upstream|downstream)\.(\d{1,4})\.(.+)$/))
    .filter(Boolean)
    .map(([, side, members, id]) => ({ id, direction: side.toUpperCase(), members: +members }));
}
