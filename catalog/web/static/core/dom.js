// Builds elements. Text only ever becomes a text node, so a name cannot become markup.

import { keepingFocus } from "./focus.js";

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.chip", { href }, "text")`. The attributes may be left out; `on…` ones are listeners. */
export const h = (spec, ...rest) => build((tag) => document.createElement(tag), spec, rest);

/** The same, for SVG. */
export const s = (spec, ...rest) => build((tag) => document.createElementNS(SVG, tag), spec, rest);

/** Replaces an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  keepingFocus(element, () =>
    element.replaceChildren(...children.flat(Infinity).filter(isPresent)),
  );
  return element;
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name.replace(/[^\p{L}\p{N}.-]+/gu, "_") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function build(create, spec, rest) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  const { class: more, style, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  const className = [...classes, more].flat().filter(Boolean).join(" ");
  if (className) element.setAttribute("class", className);
  if (style) Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return rest.length ? fill(element, rest) : element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
