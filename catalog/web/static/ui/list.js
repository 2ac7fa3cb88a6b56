// Any paged list of the API. The server filters and counts it, and the address keeps its state.

import { call, typed } from "../core/ask.js";
import { download, fill, h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { number } from "../core/format.js";
import { refresh, remember, route } from "../core/router.js";
import { csvOf } from "./csv.js";
import { filterBar } from "./filters.js";
import { icon } from "./icons.js";
import { empty, failure } from "./states.js";
import { card, gapList } from "./widgets.js";

const LARGEST_PAGE = 250; // within the server's limit on a query's cost, whatever a row asks for
const ATTEMPTS = 3;

/**
 * Resolves to the list once it has its first rows.
 *
 * of        The operation and, if its result is not itself the connection, which: "impact.hits".
 * args      The operation's arguments.
 * select    The fields of a row, and `row`, the function that draws one.
 * none      What to say if there are no rows. Without it, an empty list is left out: null.
 * title     Puts it in a `frame`, by default a card, with its total.
 * name      Its state is in the address as `name.filter`; as `filter` if it is "".
 * size      Rows in a page.
 * filters   See filters.js. In a `compact` list they show only if there is more than a page.
 * gaps      Shows the result's `gaps`.
 * missing   Given all that is read, what to say of rows that may be missing, if anything.
 * beside    More fields of the result, which `onAnswer` gets each time that the list is read.
 * csv       `{ file, cells }`. `cells(row)` gives a record; without it, the result has a `csv`.
 * uncounted The connection has no `totalCount`.
 * fixed     Further arguments of the connection, as GraphQL.
 */
export async function list(spec) {
  const made = new List({ size: 50, filters: [], frame: card, ...spec });
  return (await made.open()) ? made.element : null;
}

class List {
  #spec;
  #state = new Map();
  #shown = null; // `{ nodes, totalCount, pageInfo, answer, revision }`
  #turn = 0;
  #total = h("span.total");
  #tools = h("div.filters");
  #problem = h("div");
  #body = h("div");
  #rows = h("ul.rows");
  #footer = h("div.more");

  constructor(spec) {
    this.#spec = spec;
    const { params } = route();
    for (const name of [...spec.filters.map((each) => each.name), "rows"]) {
      this.#state.set(name, spec.name === undefined ? [] : params.getAll(this.#key(name)));
    }
    const parts = h("div.list", this.#tools, this.#problem, this.#body, this.#footer);
    this.element = spec.title ? spec.frame(spec.title, this.#total, parts) : parts;
  }

  async open() {
    const { size, filters, compact, csv, none } = this.#spec;
    const wanted = Number(this.#state.get("rows")[0]) || 0;
    // A filter that the server refuses must stay in reach, so that it can be cleared.
    if (this.#isFiltered) await this.#reload(Math.max(size, wanted));
    else this.#show(await this.#read(Math.max(size, wanted)));
    const found = this.#shown?.totalCount ?? this.#shown?.nodes.length;
    if (this.#isFiltered || found > (compact ? size : 0)) {
      const state = { get: (name) => this.#state.get(name), set: this.#filter.bind(this) };
      const save = h("button", { onclick: () => this.#export() }, icon("download"), "Export CSV");
      fill(this.#tools, filterBar(filters, state, compact), csv && save);
    }
    return this.#isFiltered || found > 0 || Boolean(none || this.#shown.answer.gaps?.length);
  }

  get #applied() {
    return this.#spec.filters.filter(({ name }) => this.#state.get(name).length);
  }

  get #isFiltered() {
    return this.#applied.length > 0;
  }

  #key(name) {
    return this.#spec.name ? `${this.#spec.name}.${name}` : name;
  }

  #set(name, values) {
    this.#state.set(name, [values ?? []].flat());
    const isKept = this.#spec.name !== undefined && this.element.isConnected;
    if (isKept) remember({ [this.#key(name)]: values });
  }

  #filter(name, values) {
    this.#set(name, values);
    this.#set("rows", null);
    this.#reload(this.#spec.size);
  }

  #call(selection, inner) {
    const filters = this.#applied.map(({ name, argument }) => [
      name,
      argument(this.#state.get(name)),
    ]);
    const [field, part] = this.#spec.of.split(".");
    const args = { ...this.#spec.args, ...Object.fromEntries(filters), ...(!part && inner) };
    return call(field, args, selection, part && inner).then(({ revision, [field]: answer }) => ({
      ...(part ? answer[part] : answer),
      answer,
      revision,
    }));
  }

  /** What is beside the rows is asked for only with the first of them. */
  #page(first, after = null) {
    const { of, select, beside = "", gaps, uncounted, fixed = "" } = this.#spec;
    const part = of.split(".")[1];
    const page = `${uncounted ? "" : "totalCount"} pageInfo { hasNextPage endCursor } nodes { ${select} }`;
    const others = after ? "" : `${beside} ${gaps ? "gaps { message }" : ""}`;
    const selection = part
      ? `${others} ${part}(first: $first, after: $after ${fixed}) { ${page} }`
      : `${others} ${page}`;
    return this.#call(selection, { first, after: typed("String", after) });
  }

  /** At least `wanted` rows of one revision: after those of `start`, unless the list has changed. */
  async #read(wanted, start = null) {
    let read = start;
    let attempts = ATTEMPTS;
    while (!read || (read.nodes.length < wanted && read.pageInfo.hasNextPage)) {
      const first = Math.min(LARGEST_PAGE, wanted - (read?.nodes.length ?? 0));
      try {
        const page = await this.#page(first, read?.pageInfo.endCursor);
        read = read
          ? { ...read, nodes: read.nodes.concat(page.nodes), pageInfo: page.pageInfo }
          : page;
      } catch (error) {
        const isOldCursor = read && ["REVISION_CHANGED", "BAD_INPUT"].includes(error.code);
        if (!isOldCursor || !--attempts) throw error;
        read = null;
      }
    }
    return read;
  }

  /** Says whether it showed new rows. Those of other filters must not pass for these filters'. */
  async #reload(wanted, start = null) {
    const turn = ++this.#turn;
    this.#body.ariaBusy = "true";
    const outcome = await this.#read(wanted, start).catch((error) => error);
    if (turn !== this.#turn) return false;
    this.#body.ariaBusy = null;
    if (!(outcome instanceof Error)) return (this.#show(outcome), true);
    if (!start) this.#show(null);
    fill(
      this.#problem,
      failure(outcome, () => this.#reload(wanted, start)),
    );
    return false;
  }

  #show(read) {
    const { row, none, gaps, missing, onAnswer } = this.#spec;
    const { nodes = [], totalCount = null, pageInfo, answer = null } = read ?? {};
    const kept = answer && answer === this.#shown?.answer ? [...this.#rows.children] : [];
    this.#shown = read;
    if (!kept.length) fill(this.#rows);
    this.#rows.append(...nodes.slice(kept.length).map((each) => h("li", row(each))));
    const nothing = this.#isFiltered ? "Nothing matches the filters." : (none ?? "None is known.");
    const message = read && missing?.(read);
    const lacks = message ? [{ message }] : gaps && answer?.gaps;
    fill(this.#body, read && [gapList(lacks || []), nodes.length ? this.#rows : empty(nothing)]);
    fill(this.#total, totalCount !== null && number(totalCount));
    const ofAll = totalCount ? ` of ${number(totalCount)}` : "";
    const more = h("button", { type: "button", onclick: () => this.#more() }, "Show more");
    fill(this.#footer, pageInfo?.hasNextPage && [`Showing ${number(nodes.length)}${ofAll}`, more]);
    fill(this.#problem);
    onAnswer?.(answer);
  }

  async #more() {
    if (this.#body.ariaBusy) return;
    const before = this.#shown.nodes.length;
    const hadFocus = this.#footer.contains(document.activeElement);
    if (!(await this.#reload(before + this.#spec.size, this.#shown))) return;
    this.#set("rows", this.#shown.nodes.length);
    const firstNew = this.#rows.children[before] ?? this.#body;
    if (hadFocus && !this.#footer.hasChildNodes()) focusOn(firstNew.querySelector("a") ?? firstNew);
  }

  async #export() {
    const { file, cells } = this.#spec.csv;
    fill(this.#problem);
    try {
      const read = await (cells ? this.#read(Infinity) : this.#call("csv"));
      const text = cells ? csvOf(read.nodes.map(cells)) : read.answer.csv;
      const save = () => download(`${file}-r${read.revision}.csv`, "text/csv", text);
      if (read.revision === this.#shown?.revision) return save();
      fill(
        this.#problem,
        changedSince(() => (save(), refresh())),
      );
    } catch (error) {
      fill(
        this.#problem,
        failure(error, () => this.#export()),
      );
    }
  }
}

function changedSince(onclick) {
  return h(
    "div.callout.warn",
    { role: "alert" },
    h("strong", icon("warning"), "Not exported"),
    h(
      "p",
      "The catalog has changed since this list was shown, so the export might differ from it.",
    ),
    h("div.buttons", h("button", { onclick }, "Refresh and export")),
  );
}
