// The map without a mouse. One card is in the tab order, and the arrow keys move between cards.

export const KEYS = [
  ["← →", "Follow a line"],
  ["↑ ↓", "Move within a layer"],
  ["Enter", "Select"],
  ["[ ]", "Expand upstream, downstream"],
  ["]", "Open an area"],
  ["c", "Columns"],
  ["+ − 0", "Zoom, fit"],
  ["Esc", "Select nothing"],
];

// The parts of a card that a key stands for.
const PARTS = {
  "[": "[data-direction=UPSTREAM], [data-act=members]",
  "]": "[data-direction=DOWNSTREAM], [data-act=members], [data-act=open]",
  c: "[data-act=unfold]",
};

/** Returns whether the key meant anything. */
export function handleKey({ key, target }, canvas) {
  const { scene, camera } = canvas;
  const box = scene?.boxes.get(target.dataset.id);
  const part = PARTS[key.toLowerCase()];
  if (key === "+" || key === "=") camera.zoomBy(1.25);
  else if (key === "-") camera.zoomBy(0.8);
  else if (key === "0") canvas.fit();
  else if (!box) return false;
  else if (key === "Enter" || key === " ") canvas.act(box.element);
  else if (part) canvas.act(box.element.querySelector(`:is(${part})[data-act]`));
  else if (key.startsWith("Arrow")) canvas.focus(nextBox(scene, box, key) ?? box);
  else return false;
  return true;
}

function nextBox(scene, box, key) {
  const all = [...scene.boxes.values()];
  const offset = (other) => Math.hypot(other.x - box.x, other.port - box.port);
  const nearest = (boxes) => boxes.sort((a, b) => offset(a) - offset(b))[0];
  const sign = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  if (key === "ArrowUp" || key === "ArrowDown") {
    return nearest(all.filter((other) => other.x === box.x && (other.y - box.y) * sign > 0));
  }
  const linked = scene.neighbours(box.id, sign < 0 ? "upstream" : "downstream");
  return nearest(linked) ?? nearest(all.filter((other) => (other.x - box.x) * sign > 0));
}
