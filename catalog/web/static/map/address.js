// The map's state, read from and written to the address.

import { isArea } from "../core/kinds.js";
import { changed, href, route } from "../core/router.js";

export const GROUP_PAGE = 10;

// What can be selected, and is no node.
export const OTHER_AREAS = "others";
export const ALL_CHANGES = "changes";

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
    area: params.get("area"),
    detail: params.get("detail") === "areas" ? "AREAS" : "AUTO",
    since: params.get("since") || null,
  };
}

/** `{ node }`, `{ from, to }`, `{ group }` or null. It is `ofMap` if its panel is in panels.js. */
export function selectionOf(params, map) {
  const selection = named(params, map);
  if (!selection || selection.group || !(map.outline || map.changes)) return selection;
  const within = map.trail.at(-1)?.id;
  return { ...selection, ofMap: true, within, since: params.get("since") };
}

/** With none named, the focus is selected, or else the list of what cannot be drawn. */
function named(params, { focus, missing, outline, trail, changes }) {
  const area = trail.at(-1);
  const own = outline && area?.parts === 0 ? area.id : focus && !isArea(focus) ? focus.id : null;
  if (params.has("from") && !outline) return { from: params.get("from"), to: params.get("to") };
  if (params.has("group")) return { group: params.get("group") };
  const choices = [params.get("select"), params.get("column"), own, changes && ALL_CHANGES];
  const absent = [null, ...missing, !changes && ALL_CHANGES, !outline && OTHER_AREAS];
  const node = choices.find((each) => !absent.includes(each));
  return node ? { node } : null;
}

/** Drops the last selection, with the state of its panel's lists, whose names have a dot. */
function selecting(values) {
  const ofLists = [...route().params.keys()].filter((name) => name.includes("."));
  const dropped = [...ofLists, "select", "from", "to", "group"].map((name) => [name, null]);
  return changed({ ...Object.fromEntries(dropped), ...values });
}

export const selectingNode = (id) => selecting({ column: null, select: id });
export const selectingNothing = () => selectingNode("");
export const selectingColumn = (id) => selecting({ column: id });
export const selectingEdge = (from, to) => selecting({ from, to });
export const selectingGroup = (group) => selecting({ group });

/** Selects a node, and adds it to the map if it is not there. */
export function revealing(id, isShown) {
  const include = [...route().params.getAll("include"), ...(isShown ? [] : [id])];
  return selecting({ column: null, select: id, include });
}

export function revealingEdge(from, to) {
  const include = new Set([...route().params.getAll("include"), from, to]);
  return selecting({ from, to, include: [...include] });
}

export const toArea = (area) => href("map", { area });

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
