// Pan and zoom, by mouse, wheel, trackpad and touch.

const MIN_SCALE = 0.02;
const MAX_SCALE = 2.5;
const MARGIN = 56; // clears the zoom buttons
const DRAG_THRESHOLD = 4;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #svg;
  #onMove;
  #pointers = new Map();
  #travelled = 0;

  constructor(svg, onMove) {
    this.#svg = svg;
    this.#onMove = onMove;
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      svg.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  /** Whether the last press moved the picture, and so was no click. */
  get dragged() {
    return this.#travelled > DRAG_THRESHOLD;
  }

  get size() {
    return this.#svg.getBoundingClientRect();
  }

  moveTo(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    this.#onMove(this);
  }

  panBy(dx, dy) {
    this.moveTo(this.x + dx, this.y + dy);
  }

  zoomBy(factor, x = this.size.width / 2, y = this.size.height / 2) {
    const scale = clamp(this.scale * factor, MIN_SCALE, MAX_SCALE);
    const change = scale / this.scale;
    this.moveTo(x - (x - this.x) * change, y - (y - this.y) * change, scale);
  }

  scaleToFit({ width, height }) {
    const room = this.size;
    const fits = Math.min((room.width - 2 * MARGIN) / width, (room.height - 2 * MARGIN) / height);
    return clamp(fits, MIN_SCALE, 1.1);
  }

  fit(picture) {
    this.centreOn(picture.width / 2, picture.height / 2, this.scaleToFit(picture));
  }

  centreOn(x, y, scale = this.scale) {
    this.moveTo(this.size.width / 2 - x * scale, this.size.height / 2 - y * scale, scale);
  }

  /** Pans just enough that no part of the picture is out of view while there is room for it. */
  settle(picture) {
    const along = (start, length, room) => {
      const last = room - MARGIN - length * this.scale;
      return clamp(start, Math.min(MARGIN, last), Math.max(MARGIN, last));
    };
    const { width, height } = this.size;
    this.moveTo(along(this.x, picture.width, width), along(this.y, picture.height, height));
  }

  /** Pans just enough to bring a box into view; of a tall one, its top. */
  reveal(box) {
    const shift = (start, length, room) =>
      Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - length));
    const { x, y, scale, size } = this;
    this.panBy(
      shift(x + box.x * scale, box.width * scale, size.width),
      shift(y + box.y * scale, box.height * scale, size.height),
    );
  }

  #wheel(event) {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return this.panBy(-event.deltaX, 0);
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const factor = Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -120, 120) / 500);
    this.zoomBy(factor, event.clientX - this.size.left, event.clientY - this.size.top);
  }

  #press(event) {
    if (event.button !== 0) return;
    if (!this.#pointers.size) this.#travelled = 0;
    this.#pointers.set(event.pointerId, event);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    this.#travelled += distance(event, last);
    if (!this.dragged) return;
    this.#svg.setPointerCapture(event.pointerId);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (!other) return this.panBy(event.clientX - last.clientX, event.clientY - last.clientY);
    const factor = distance(event, other) / (distance(last, other) || 1);
    this.zoomBy(factor, other.clientX - this.size.left, other.clientY - this.size.top);
  }
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
