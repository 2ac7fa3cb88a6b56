// Whether the sources are synced, and the notifications delivered.

import { ask } from "../core/ask.js";
import { h } from "../core/dom.js";
import { count, number, time } from "../core/format.js";
import { governanceHeading } from "../ui/govern.js";
import { later } from "../ui/states.js";
import { badge, card, facts, subsection } from "../ui/widgets.js";
import { sourcesCard } from "./attention.js";

const NOTIFICATIONS = `enabled checkedAt queuedEvents queuedMessages oldestQueuedAt
  failing { title via to attempts error retryAt } undelivered { at title reason nodeCount }`;

export const healthPage = () => [
  governanceHeading("Health", "A source that fails or is overdue casts doubt on every answer."),
  h(
    "div.halves",
    later(() => sourcesCard(50)),
    later(notificationsCard),
  ),
];

async function notificationsCard() {
  const it = await ask("notifications", {}, NOTIFICATIONS);
  const off = [
    badge("Off"),
    " They need ",
    h("code", "notify:"),
    " in lineage.yaml, and a sender.",
  ];
  const state = facts([
    ["State", it.enabled ? badge("On", "good") : off],
    ["Last checked", it.checkedAt ? time(it.checkedAt) : "Never"],
    ["Queued events", number(it.queuedEvents)],
    ["Queued messages", number(it.queuedMessages)],
    ["Waiting since", it.oldestQueuedAt && time(it.oldestQueuedAt)],
  ]);
  return card(
    "Notifications",
    null,
    h("div.entry.figures", state),
    subsection("Being retried", it.failing, failingRow),
    subsection("Undelivered in the last 7 days", it.undelivered, undeliveredRow),
  );
}

function failingRow({ title, via, to, attempts, error, retryAt }) {
  const tried = `By ${via} to ${to}: ${count(attempts, "attempt")}, the next on ${time(retryAt)}`;
  return h("div.entry", h("strong", title), h("p", error), h("small", tried));
}

function undeliveredRow({ at, title, reason, nodeCount }) {
  const about = `${time(at)} · ${count(nodeCount, "node")}`;
  return h("div.entry", h("strong", title), h("p", reason), h("small", about));
}
