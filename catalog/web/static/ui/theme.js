// Light or dark: the system's choice, until the user makes one.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

const THEME = "lineage.theme";

export function themeButton() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem(THEME) ?? "";

  function toggle() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    localStorage.setItem(THEME, root.dataset.theme);
  }

  const label = "Switch between light and dark";
  return h("button.quiet", { onclick: toggle, title: label, "aria-label": label }, icon("theme"));
}
