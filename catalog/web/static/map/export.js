// The picture as an SVG file that needs no style sheet.

import { s } from "../core/dom.js";

const MARGIN = 40;
const PAINT = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linejoin",
  "stroke-linecap",
  "opacity",
];
const TYPE = ["font-size", "font-weight", "font-style", "text-anchor", "text-decoration-line"];

/** Mixed colours compute to `color(srgb …)`, which drawing programs do not read. */
function portable(value) {
  const [, channels, alpha] = value.match(/^color\(srgb ([^/)]+)(?:\/ ([^)]+))?\)$/) ?? [];
  if (!channels) return value;
  const rgb = channels
    .trim()
    .split(" ")
    .map((each) => Math.round(each * 255));
  return alpha ? `rgba(${rgb}, ${alpha})` : `rgb(${rgb})`;
}

export function svgFile({ element, map }, caption) {
  const copy = element.cloneNode(true);
  const originals = element.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((part, index) => {
    const style = getComputedStyle(originals[index]);
    const names = { g: ["opacity"], title: [], text: [...PAINT, ...TYPE] }[part.tagName] ?? PAINT;
    for (const name of names)
      part.setAttribute(name.replace(/-line$/, ""), portable(style.getPropertyValue(name)));
  });
  for (const part of copy.querySelectorAll(".reach")) part.remove();

  const page = getComputedStyle(element.closest(".canvas"));
  const size = { width: map.width + 2 * MARGIN, height: map.height + 2 * MARGIN };
  const file = s(
    "svg",
    { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": page.fontFamily },
    s("rect", { ...size, fill: page.backgroundColor }),
    caption && s("text", { x: 8, y: 20, "font-size": 13, fill: page.color }, caption),
    s("g", { transform: `translate(${MARGIN} ${MARGIN})` }, copy),
  );
  return new XMLSerializer().serializeToString(file);
}
