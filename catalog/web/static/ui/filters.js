// The controls of a list's filters. Each filter is the operation's argument of the same name.

import { ask, typed } from "../core/ask.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { pluralOf } from "../core/kinds.js";
import { icon } from "./icons.js";

const PAUSE_MS = 200;
const KINDS = ["SOURCE", "DATASET", "COLUMN", "CONSUMER", "ANALYSIS", "INSIGHT", "PAGE"];

const alike = (names) => names.map((name) => [name, name]);

/** Each has a `control` and the `argument` for its values in the address, of which there are some. */
export const textFilter = (name, label) => ({
  name,
  argument: (values) => values.join(" "),
  control(values, set) {
    let timer;
    const oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => input.isConnected && set(input.value.trim() || null), PAUSE_MS);
    };
    const about = { "aria-label": label, placeholder: label };
    const input = h("input", { type: "search", value: values.join(" "), oninput, ...about });
    return h("div.search", icon("search"), input);
  },
});

/** `choices(known)` gives pairs of a value and a label; `known()` gives the API's `filterValues`. */
export const choiceFilter = (name, label, type, choices) => ({
  name,
  argument: (values) => typed(type, type.startsWith("[") ? values : values[0]),
  control(values, set, known) {
    const chosen = values.join(", ");
    const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
    const onchange = () => set(select.value === chosen ? values : select.value || null);
    const given = chosen && option([chosen, chosen]); // a link may name what is not offered
    const select = h("select", { "aria-label": sentence(label), onchange });
    select.append(option(["", `Any ${label}`]), given);
    const offer = (all) => {
      if (all.some(([value]) => value === chosen)) given.remove();
      select.append(...all.map(option));
    };
    const failed = () => select.append(h("option", { disabled: true }, "Choices failed to load"));
    Promise.resolve(choices(known)).then(offer, failed);
    return select;
  },
});

export const switchFilter = (name, label) => ({
  name,
  argument: () => true,
  control(values, set) {
    const onchange = () => set(input.checked ? "1" : null);
    const input = h("input", { type: "checkbox", checked: values.length > 0, onchange });
    return h("label.switch", input, label);
  },
});

export const kindFilter = (kinds) =>
  choiceFilter("kinds", "kind", "[NodeKind!]", () => kinds.map((kind) => [kind, pluralOf(kind)]));

const namedFilter = (name, label, pairs) =>
  choiceFilter(name, label, "[String!]", async (known) => pairs((await known())[name]));

export const MATCHING = textFilter("matching", "Filter by name");
export const KIND = kindFilter(KINDS);
export const PLACE = [
  namedFilter("domains", "domain", alike),
  namedFilter("layers", "layer", alike),
];
export const OWNER = namedFilter("owners", "owner", (all) => all.map(({ id, name }) => [id, name]));
export const CERTAIN = switchFilter("certain", "Only certain");

/** For any operation that takes a `Filter`. */
export const NODE_FILTERS = [MATCHING, KIND, ...PLACE, OWNER];

/** `state` has `get(name)` and `set(name, values)`. A compact bar folds all but its first control. */
export function filterBar(filters, state, compact) {
  let asked;
  const known = () => (asked ??= ask("filterValues", {}, "domains layers owners { id name }"));
  const [first, ...rest] = filters.map(({ name, control }) =>
    control(state.get(name), (values) => state.set(name, values), known),
  );
  if (!compact || !rest.length) return [first, rest];
  const open = filters.slice(1).some(({ name }) => state.get(name).length);
  return [first, h("details", { open }, h("summary", "More filters"), h("div.line", rest))];
}
