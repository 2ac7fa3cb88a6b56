// Keeps the keyboard's focus near where it was when the element that had it is replaced.

const CONTROLS = "a[href], button, input, select, textarea, summary";

const awaited = new WeakMap(); // by container: the control that had the focus before it was emptied

/** Gives the focus to any element. One that is not a control stays out of the tab order. */
export function focusOn(element) {
  if (!element.matches(`${CONTROLS}, [tabindex]`)) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  if (document.activeElement !== element && element.parentElement) focusOn(element.parentElement);
}

/** If `replace` removes the focus, it goes to the same control, or a heading, or the container. */
export function keepingFocus(container, replace) {
  const before = document.activeElement;
  if (!container.contains(before)) return replace();
  const wanted = before === container ? awaited.get(container) : keyOf(before);
  replace();
  const same = [...container.querySelectorAll(CONTROLS)].find((each) => keyOf(each) === wanted);
  const kept = before !== container && before.isConnected && before;
  const next = kept || same || container.querySelector("h1, h2");
  awaited.set(container, next ? null : wanted);
  focusOn(next ?? container);
}

function keyOf(control) {
  const row = control.closest("li, .callout");
  return [control.tagName, control.ariaLabel ?? control.textContent, row?.textContent].join("\n");
}
