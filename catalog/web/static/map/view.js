// The map view: keeps the picture, its lighting and the side panel in step with the address.

import { beginView, checkForChanges, hasChanged } from "../core/changes.js";
import { download, fill, h } from "../core/dom.js";
import { focusOn } from "../core/focus.js";
import { kindOfId } from "../core/kinds.js";
import { go, href, refresh } from "../core/router.js";
import { Panel } from "../panel/panel.js";
import { empty, failure, loading } from "../ui/states.js";
import * as address from "./address.js";
import { Canvas } from "./canvas.js";
import { svgFile } from "./export.js";
import { legend } from "./legend.js";
import { fetchMap, fetchReached } from "./query.js";
import { Scene } from "./scene.js";
import { tally, toolbar } from "./toolbar.js";

const NOTHING_YET = "The catalog is empty. Run “lineage sync” or “lineage demo” to fill it.";

export function mapView() {
  const view = new MapView();
  return { element: view.element, show: (params, refreshed) => view.show(params, refreshed) };
}

class MapView {
  #canvas = new Canvas((action) => this.#act(action));
  #panel = new Panel();
  #bar = h("div.bar");
  #legend = h("footer.legend");
  #tally = h("div.tally", { role: "status" });
  #notice = h("div.notice");
  #drawn = null; // the variables of the picture on the canvas
  #anchor = null; // the card that was last acted on
  #turn = 0;

  constructor() {
    this.#canvas.element.append(this.#tally, this.#notice);
    const stage = h("div.stage", this.#bar, this.#canvas.element, this.#legend);
    const onkeydown = ({ key, target }) =>
      key === "Escape" && !target.matches("input, select") && go(address.selectingNothing());
    this.element = h("div.map-view", { onkeydown }, stage, this.#panel.element);
  }

  async show(params, refreshed) {
    const turn = ++this.#turn;
    const variables = { ...address.variablesOf(params), at: params.get("at") };
    let scene = this.#canvas.scene;
    if (refreshed || JSON.stringify(variables) !== JSON.stringify(this.#drawn)) {
      beginView();
      fill(this.#notice, loading());
      try {
        scene = new Scene(await fetchMap(variables), variables);
      } catch (error) {
        if (turn === this.#turn) this.#fail(error);
        return;
      }
    } else {
      this.#followChanges(turn);
    }
    if (turn === this.#turn) this.#present(scene, variables, params, refreshed);
  }

  /** The panel is about to show the catalog as it is now, and the picture must not disagree. */
  async #followChanges(turn) {
    await checkForChanges();
    if (turn === this.#turn && hasChanged()) refresh();
  }

  #present(scene, variables, params, refreshed) {
    const { map } = scene;
    const selection = address.selectionOf(params, map);
    const isFocusSpare =
      document.activeElement === this.element || this.#notice.contains(document.activeElement);
    fill(this.#notice, !scene.boxes.size && empty(map.focus ? "It has no tables." : NOTHING_YET));
    fill(
      this.#bar,
      toolbar(map, variables, () => this.#export()),
    );
    fill(this.#tally, tally(map));
    if (scene !== this.#canvas.scene) fill(this.#legend, legend(map));
    this.element.classList.remove("failed");
    const wantsFocus = isFocusSpare || (!selection && this.#panel.hasFocus);
    const isNewer = map.commit !== this.#canvas.scene?.map.commit;
    this.#panel.show(selection, scene, refreshed || isNewer); // first: it takes room from the canvas
    this.#light(scene, selection);

    const chosen = selection?.node ?? selection?.group;
    const anchor = this.#anchor ?? chosen ?? map.focus?.id;
    if (scene !== this.#canvas.scene) {
      const sameView = ["ref", "steps", "area", "detail", "since"].every(
        (name) => variables[name] === this.#drawn?.[name],
      );
      const kept = this.#canvas.show(scene, anchor);
      if (!sameView || !(kept || refreshed)) this.#canvas.frame(chosen, map.focus?.id);
      else if (!refreshed) this.#canvas.camera.settle(map);
    }
    if (scene.boxOf(anchor)) this.#canvas.camera.reveal(scene.boxOf(anchor));
    if (wantsFocus && selection) this.#panel.focus();
    else if (wantsFocus) focusOn(this.element.querySelector(".card[tabindex='0']") ?? this.#bar);
    this.#drawn = variables;
    this.#anchor = null;
  }

  /** A line through a BI model need not reach every chart, and only the server can tell. */
  async #light(scene, selection) {
    const turn = this.#turn;
    const { cards, changes } = scene.map;
    const isModel = ({ node, columnCount }) => columnCount > 0 && kindOfId(node.id) === "CONSUMER";
    if (changes || !scene.boxes.has(selection?.node) || !cards.some(isModel)) {
      return scene.light(selection);
    }
    scene.light(selection, { upstream: [], downstream: [] });
    const reached = await fetchReached(selection.node, scene.map).catch(() => undefined); // the panel says why
    if (turn === this.#turn) scene.light(selection, reached);
  }

  /** The picture of another address must not pass for this one's. */
  #fail(error) {
    if (this.element.contains(document.activeElement)) focusOn(this.#notice);
    this.element.classList.add("failed");
    this.#drawn = null;
    fill(this.#notice, failure(error, refresh));
  }

  #act({ act, id, card, direction, from, to }) {
    const { groups, outline, room } = this.#canvas.scene.map;
    const group = groups.find((each) => each.id === card);
    const open = () => (id === address.OTHER_AREAS ? location.hash : address.toArea(id));
    const next = {
      select: () => address.selectingNode(id),
      centre: outline ? open : () => href("map", { ref: id }),
      open,
      column: () => address.selectingColumn(id),
      edge: () => address.selectingEdge(from, to),
      group: () => address.selectingGroup(id),
      unfold: () => address.togglingColumns(card),
      expand: () => address.expanding(card, direction),
      collapse: () => address.collapsing(card, direction),
      members: () =>
        address.expanding(group.hubId, group.direction, Math.min(address.GROUP_PAGE, room)),
    }[act]();
    if (next !== location.hash) this.#anchor = card;
    go(next);
  }

  #export() {
    const { scene } = this.#canvas;
    const { name = "lineage" } = scene.map.focus ?? scene.map.trail.at(-1) ?? {};
    const caption = document.querySelector(".past:not([hidden]) strong")?.textContent;
    download(`${name}.svg`, "image/svg+xml", svgFile(scene, caption));
  }
}
