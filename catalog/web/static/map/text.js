// Fits text to a card, since SVG does not wrap.

const NAME_SIZES = [13.5, 12.5, 11.5];

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const family = getComputedStyle(document.documentElement).getPropertyValue("--sans");

export function widthOf(text, font) {
  if (ruler.chosen !== font) ruler.font = `${(ruler.chosen = font)} ${family}`;
  return ruler.measureText(text).width;
}

/** It loses its middle, since names that begin alike are told apart by their ends. */
export function shortened(text, width, font) {
  if (widthOf(text, font) <= width) return text;
  const reversed = (each) => [...each].reverse().join("");
  const end = `…${reversed(longestStart(reversed(text), width * 0.45, font)).trimStart()}`;
  return longestStart(text, width - widthOf(end, font), font).trimEnd() + end;
}

/** A name in bold, at the largest size at which all of it fits, if there is one. */
export function fitted(name, width, maxLines) {
  let lines;
  for (const size of NAME_SIZES) {
    lines = wrapped(name, width, maxLines, `600 ${size}px`);
    if (name.endsWith(lines.at(-1))) return { lines, size };
  }
  return { lines, size: NAME_SIZES.at(-1) };
}

/** Breaks after spaces and the separators in names. What does not fit is shortened. */
function wrapped(text, width, maxLines, font) {
  const lines = [];
  let rest = text;
  while (lines.length < maxLines - 1 && widthOf(rest, font) > width) {
    const fitting = longestStart(rest, width, font);
    const whole = rest[fitting.length] === " " ? fitting : upToLastBreak(rest, fitting.length);
    lines.push(whole ?? fitting);
    rest = rest.slice(lines.at(-1).length).trimStart();
  }
  return [...lines, shortened(rest, width, font)];
}

/** A number is not broken at its point or its sign, since either half would read as another. */
function upToLastBreak(text, length) {
  const ends = [...text.slice(0, length + 1).matchAll(/[ _/]|\.(?!\d)|(?<! )-/g)];
  const last = ends.findLast(({ index }) => index > 0 && index < length);
  return last && text.slice(0, last.index + 1);
}

function longestStart(text, width, font) {
  const letters = [...text.slice(0, 200)];
  let [low, high] = [1, letters.length];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (widthOf(letters.slice(0, middle).join(""), font) <= width) low = middle;
    else high = middle - 1;
  }
  return letters.slice(0, low).join("");
}
