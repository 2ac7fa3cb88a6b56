// The outline of each kind of node, and the curve of a line.

/** The radii of the corners go clockwise from the top left. */
function rounded(w, h, [a, b, c, d], u) {
  const corner = (r, x, y) => `a${r * u} ${r * u} 0 0 1 ${x * r * u} ${y * r * u}`;
  return (
    `M${a * u} 0H${w - b * u}${corner(b, 1, 1)}V${h - c * u}${corner(c, -1, 1)}` +
    `H${d * u}${corner(d, -1, -1)}V${a * u}${corner(a, 1, -1)}z`
  );
}

const folded = (w, h, u) =>
  `M0 0H${w - 14 * u}L${w} ${14 * u}V${h}H0zM${w - 14 * u} 0v${14 * u}H${w}`;

// `u` scales the details, for the legend's small copies.
const OUTLINES = {
  source: (w, h, u) => rounded(w, h, [22, 5, 5, 22], u),
  file: folded,
  dataset: (w, h, u) => rounded(w, h, [7, 7, 7, 7], u),
  consumer: (w, h, u) => rounded(w, h, [5, 22, 22, 5], u),
  analysis: (w, h, u) =>
    `M${11 * u} 0H${w - 11 * u}L${w} ${h / 2}L${w - 11 * u} ${h}H${11 * u}L0 ${h / 2}z`,
  insight: (w, h, u) => rounded(w, h, [16, 16, 16, 0], u),
  decision: (w, h, u) => `M0 0H${w - 16 * u}L${w} ${h / 2}L${w - 16 * u} ${h}H0z`,
  page: (w, h, u) => `M0 0H${w}V${h}H0zM${6 * u} 0V${h}`,
};

export const outline = (look, w, h, u = 1) => (OUTLINES[look] ?? OUTLINES.dataset)(w, h, u);

/** The four points of the Bézier curve between two of a line's points. */
function bend([x0, y0, x1, y1]) {
  // Within a layer it bulges to the right. Leftwards it closes a cycle, and swings wide to be seen.
  const bulge = Math.min(100, 30 + Math.abs(y1 - y0) / 6);
  const [out, back, lift] =
    x1 > x0 ? [(x1 - x0) / 2, (x0 - x1) / 2, 0] : x1 < x0 ? [110, -110, 90] : [bulge, bulge, 0];
  return [x0, y0, x0 + out, y0 - lift, x1 + back, y1 - lift, x1, y1];
}

/** Level at both ends and past each layer, with an S-bend between. `points` is x, y, x, y… */
export function curve(points) {
  let path = `M${points[0]} ${points[1]}`;
  for (let i = 2; i < points.length; i += 2) {
    path += `C${bend(points.slice(i - 2, i + 2))
      .slice(2)
      .join(" ")}`;
  }
  return path;
}

/** A point of its last bend, which it shares with no other line. */
export function along(points, t = 0.5) {
  const all = bend(points.slice(-4));
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
  return [0, 1].map((axis) => weights.reduce((sum, each, i) => sum + each * all[2 * i + axis], 0));
}

export function arrowhead(points) {
  const [before, , x, y] = points.slice(-4);
  return `M${x} ${y}l${x === before ? 7 : -7} -3.6v7.2z`;
}
