// Draws one card or group. A part that can be clicked names its action in `data-act`.

import { s } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { countOfKind, kindOfId, labelOf, lookOf, stalenessOf, toneOf } from "../core/kinds.js";
import { glyph } from "../ui/icons.js";
import { PII_LABELS } from "../ui/pii.js";
import { GROUP_PAGE } from "./address.js";
import { outline } from "./shapes.js";
import { SIGNS } from "./signs.js";
import { fitted, shortened, widthOf } from "./text.js";

// These match map.css.
const LABEL_FONT = "600 11px";
const ROW_FONT = "400 12px";
const TAG_FONT = "700 10px";

export const INSET = 14;
const FIRST_LINE = 40;
const LINE_HEIGHT = 17;
const DEPRECATED = { text: "DEPRECATED" };
// A lock stands for "masked". Words would leave no room for the column's name.
const PII_TAGS = {
  UNMASKED: { text: "PII" },
  POSSIBLE: { text: "PII?" },
  MASKED: { text: "", lock: true },
  POSSIBLY_MASKED: { text: "?", lock: true },
};

/** `opened` says if it is `unfolded`, and in which directions it is `expanded` and `grouped`. */
export function drawCard(card, map, opened) {
  const { node, x, y, height, deprecatedOn } = card;
  const change = card.change?.toLowerCase();
  const width = map.cardWidth;
  const staleness = stalenessOf(node);
  const shape = outline(lookOf(node), width, height);
  const states = [
    change,
    staleness,
    deprecatedOn && `deprecated from ${deprecatedOn}`,
    node.verified && "verified",
    node.published && "published",
  ];
  const label = [`${labelOf(node)}: ${node.name}`, ...states].filter(Boolean).join(", ");
  return s(
    "g.card",
    {
      class: [
        toneOf(node),
        staleness,
        change,
        deprecatedOn && "deprecated",
        node.placeholder && "undeclared",
      ],
      transform: `translate(${x} ${y})`,
      ...button("select", node.id, label),
    },
    s("title", label),
    s("path.halo", { d: shape }),
    s("path.body", { d: shape }),
    head(card, width, opened.unfolded),
    rows(card, map),
    staleness && tag({ text: staleness.toUpperCase() }, width - 18, -8, "state"),
    change &&
      tag({ text: `${SIGNS[change].sign} ${change.toUpperCase()}` }, width - 18, -8, change),
    deprecatedOn && tag(DEPRECATED, (width + tagWidth(DEPRECATED)) / 2, height - 7, "deprecated"),
    pill(card, "UPSTREAM", card.hiddenUpstream, opened, 0, map.room),
    pill(card, "DOWNSTREAM", card.hiddenDownstream, opened, width, map.room),
  );
}

export function drawGroup(group, map) {
  const { counts, notable } = group;
  const total = counts.reduce((sum, each) => sum + each.count, 0);
  const name = counts.length > 1 ? count(total, "node") : countOfKind(total, counts[0].kind);
  const next = Math.min(GROUP_PAGE, total, map.room);
  return drawStack(group, map, "group", name, {
    title: counts.map((each) => countOfKind(each.count, each.kind)).join(", "),
    note: notable > 0 && `${number(notable)} ${map.changes ? "with changes" : "on this route"}`,
    offer: next ? ["members", `Show ${next} on the map`] : ["group", "Map is full: list them"],
  });
}

/** `offer` is the action and the text of its button. */
export function drawStack(
  { id, x, y, height },
  { cardWidth: width },
  act,
  name,
  { title, note, offer },
) {
  const sheet = (offset) => ({
    d: outline("dataset", width - 8, height - 8),
    transform: `translate(${offset} ${offset})`,
  });
  const label = [`Group: ${name}`, note].filter(Boolean).join(", ");
  return s(
    "g.card.group.tone-stack",
    { transform: `translate(${x} ${y})`, ...button(act, id, label) },
    s("title", title),
    s("path.halo", sheet(0)),
    [8, 4, 0].map((offset) => s("path.body", sheet(offset))),
    glyph("stack", INSET, 13, 17),
    s("text.total", { x: INSET + 24, y: 27 }, shortened(name, width - 54, "700 16px")),
    action(...offer, INSET - 2, 36, width - 32, id),
    note && tag({ text: note }, width - 18, -8, "note"),
  );
}

export function button(act, id, label) {
  return { role: "button", tabindex: -1, "aria-label": label, "data-act": act, "data-id": id };
}

export function action(act, text, x, y, width, id) {
  return s(
    "g.action",
    { "data-act": act, "data-id": id },
    s("rect", { x, y, width, height: 20, rx: 6 }),
    s("text", { x: x + width / 2, y: y + 14 }, text),
  );
}

function head({ node, headHeight, columnCount }, width, unfolded) {
  const look = lookOf(node);
  const left = ["source", "analysis"].includes(look) ? INSET + 4 : INSET;
  const room = width - left - (["decision", "analysis"].includes(look) ? 16 : 10);
  const maxLines = Math.floor((headHeight - FIRST_LINE) / LINE_HEIGHT) + 1;
  const { lines, size } = fitted(node.name, room, maxLines);
  const top = FIRST_LINE + ((maxLines - lines.length) * LINE_HEIGHT) / 2;
  const ticks = [node.published && "published", node.verified && "check"].filter(Boolean);
  const label = shortened(
    labelOf(node),
    room - (columnCount ? 58 : 20 + ticks.length * 17),
    LABEL_FONT,
  );
  return s(
    "g.head",
    glyph(look, left, 10, 13),
    s("text.label", { x: left + 18, y: 20.5 }, label),
    lines.map((line, i) =>
      s("text.name", { x: left, y: top + i * LINE_HEIGHT, "font-size": size }, line),
    ),
    ticks.map((name, i) => s("g.tick", glyph(name, left + room - 16 - i * 17, 10, 13))),
    columnCount > 0 &&
      columnsToggle(node, columnCount, unfolded, width - (look === "file" ? 16 : 7)),
  );
}

const nounOf = ({ id }) => (kindOfId(id) === "CONSUMER" ? "field" : "column");

function columnsToggle(node, columnCount, isOpen, right) {
  const width = widthOf(number(columnCount), LABEL_FONT) + 23;
  return s(
    "g.action.toggle",
    { "data-act": "unfold", transform: `translate(${right - width} 7)` },
    s("title", count(columnCount, nounOf(node))),
    s("rect", { width, height: 19, rx: 5 }),
    s("text", { x: (width - 12) / 2, y: 13.5 }, number(columnCount)),
    glyph(isOpen ? "up" : "down", width - 15, 4, 11),
  );
}

function rows({ node, rows, y: top, headHeight, columnCount }, { cardWidth: width, rowHeight }) {
  if (!rows.length) return null;
  const hidden = columnCount - rows.length;
  const bottom = headHeight + rows.length * rowHeight;
  return [
    s("path.rule", { d: `M0 ${headHeight - 1}H${width}` }),
    rows.map((row) => drawRow(row, row.y - top, width, rowHeight)),
    hidden > 0 &&
      s("text.others", { x: INSET, y: bottom + 14 }, `+ ${count(hidden, `other ${nounOf(node)}`)}`),
  ];
}

function drawRow({ id, name, type, pii, deprecatedOn, change: code }, y, width, height) {
  const change = code?.toLowerCase();
  const room = width - INSET - 10;
  const spare = room - widthOf(name, ROW_FONT) - 8;
  const note = deprecatedOn ? "deprecated" : type;
  const typeText = note && widthOf(note, "400 10px") <= spare ? note : "";
  const nameRoom = pii ? room - tagWidth(PII_TAGS[pii]) : room;
  return s(
    "g.row",
    {
      class: [change, deprecatedOn && "deprecated"],
      "data-act": "column",
      "data-id": id,
      transform: `translate(0 ${y})`,
    },
    s(
      "title",
      [name, type, PII_LABELS[pii], change, deprecatedOn && `deprecated from ${deprecatedOn}`]
        .filter(Boolean)
        .join(" · "),
    ),
    s("rect", { x: 4, width: width - 8, height: height - 1, rx: 4 }),
    change && s("text.mark", { x: 4.5, y: 15 }, SIGNS[change].sign),
    s("text.column", { x: INSET, y: 15 }, shortened(name, nameRoom, ROW_FONT)),
    pii
      ? tag(PII_TAGS[pii], width - 7, 2.5, pii === "UNMASKED" ? "pii" : "pii outlined")
      : s("text.type", { x: width - 10, y: 15 }, typeText),
  );
}

const LOCK = 10;

const tagWidth = ({ text, lock }) => widthOf(text, TAG_FONT) + (lock ? LOCK + 7 : 11);

export function tag({ text, lock }, right, y, kind) {
  const width = tagWidth({ text, lock });
  return s(
    "g.tag",
    { class: kind, transform: `translate(${right - width} ${y})` },
    s("rect", { width, height: 16, rx: 8 }),
    lock && glyph("lock", 3.5, 2.8, LOCK),
    s("text", { x: (width + (lock ? LOCK : 0)) / 2, y: 11.6 }, text),
  );
}

/** The number of neighbours that are not shown; or, once they are, the way back. */
function pill({ height }, direction, hidden, { expanded, grouped }, x, room) {
  const collapses = expanded.includes(direction);
  const uncounted = grouped.includes(direction) ? 0 : hidden; // a group shows its own count
  if (!uncounted && !collapses) return null;
  const rest = uncounted ? ` ${number(uncounted)} do not fit` : "";
  const text = collapses ? `−${rest}` : `+${number(uncounted)}`;
  const width = Math.max(18, widthOf(text, TAG_FONT) + 10);
  const left = x ? x + 5 - width : -5;
  const side = direction.toLowerCase();
  return s(
    "g.pill",
    {
      "data-act": collapses ? "collapse" : room > 0 && "expand",
      "data-direction": direction,
      transform: `translate(${left} ${height - 9})`,
    },
    s(
      "title",
      collapses
        ? `Fold ${side} away`
        : room
          ? `Show ${number(hidden)} more ${side}`
          : `The map is too full for ${number(hidden)} more ${side}`,
    ),
    s("rect", { width, height: 18, rx: 9 }),
    s("text", { x: width / 2, y: 12.6 }, text),
  );
}
