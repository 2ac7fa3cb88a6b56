// Line icons, each one path on a grid of 16.

import { s } from "../core/dom.js";

const RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z";

const PATHS = {
  source: "M9 2.5h3.5a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H9M2 8h8M7 5l3 3-3 3",
  file: "M3.5 2h6l3 3v9h-9zM9.5 2v3h3",
  dataset: "M2 3h12v10H2zM2 6.5h12M6 6.5V13",
  column: "M5.5 2h5v12h-5zM5.5 5.5h5M2 4v8M14 4v8",
  consumer: "M2 2.5h12v8.5H2zM5.5 14h5M5 8.5V7M8 8.5V5M11 8.5V6",
  analysis: "M6 2h4M6.7 2v4.5L3 13a.7.7 0 0 0 .6 1h8.8a.7.7 0 0 0 .6-1L9.3 6.5V2M4.8 10h6.4",
  insight: "M6 11.5c0-2-2.2-2.5-2.2-5.3a4.2 4.2 0 0 1 8.4 0c0 2.8-2.2 3.3-2.2 5.3zM6.5 14h3",
  decision: "M3.5 14V2.5h9L10.3 5.5l2.2 3h-9",
  page: "M8 4C6.5 2.8 4.5 2.7 2 3v9.5c2.5-.3 4.5-.2 6 1 1.5-1.2 3.5-1.3 6-1V3c-2.5-.3-4.5-.2-6 1v9.5",
  user: "M8 2.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6zM2.8 14c.4-5 10-5 10.4 0",
  group:
    "M6 3a2.4 2.4 0 1 0 0 4.8A2.4 2.4 0 0 0 6 3zM1.5 13.5c.3-4.5 8.7-4.5 9 0M10.8 3.2c2.4.8 2.4 3.6 0 4.4M12.3 10.3c1.3.6 2 1.6 2.2 3.2",
  domain: "M2.5 2.5h4.3v4.3H2.5zM9.2 2.5h4.3v4.3H9.2zM2.5 9.2h4.3v4.3H2.5zM9.2 9.2h4.3v4.3H9.2z",
  system: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75H5M4.5 11.25H5",
  job: `${RING}M6.7 5.5v5l4-2.5z`,
  stack: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.4 10.4L14 14",
  check: "M3 8.5l3.3 3.3L13 4.5",
  published: `${RING}M1.8 8h12.4M8 1.8c-3.3 3.5-3.3 8.9 0 12.4 3.3-3.5 3.3-8.9 0-12.4`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.1",
  close: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  download: "M8 2v8.5M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  down: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  lock: "M3.5 7.5h9V14h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  link: "M6.5 9.5l3-3M7 4.5l1.3-1.3a3.2 3.2 0 0 1 4.5 4.5L11.5 9M9 11.5l-1.3 1.3a3.2 3.2 0 0 1-4.5-4.5L4.5 7",
  eye: "M1.5 8c3-6 10-6 13 0-3 6-10 6-13 0zM8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6z",
  theme: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1z",
};

PATHS.catalog = PATHS.stack;

const pathOf = (name) => PATHS[name] ?? RING;

export function icon(name) {
  return s("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, glyph(name, 0, 0, 16));
}

/** An icon within a drawing. */
export function glyph(name, x, y, size) {
  return s("path.glyph", {
    d: pathOf(name),
    transform: `translate(${x} ${y}) scale(${size / 16})`,
  });
}
