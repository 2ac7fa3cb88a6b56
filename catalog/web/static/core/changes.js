// Learns that the catalog has changed since the view was shown: from any answer, or by asking.

import { query } from "./api.js";

const POLL_MS = 10_000;

const events = new EventTarget();
let commits = new Set(); // those that the server has named since the view was begun
let isPaused = true; // until a request succeeds, so that polling never asks anyone to sign in

export const hasChanged = () => commits.size > 1;

/** Called when `hasChanged` may have another value. */
export const onChange = (listener) => events.addEventListener("change", listener);

export const onceReachable = (listener) =>
  events.addEventListener("reachable", listener, { once: true });

/** All that is shown is about to be read again. */
export function beginView() {
  commits = new Set();
  events.dispatchEvent(new Event("change"));
}

/** Gives what notes the commit of a request that starts now. An earlier view's does not count. */
export function watchCommit() {
  const ofView = commits;
  return (commit) => {
    isPaused = false;
    ofView.add(commit);
    events.dispatchEvent(new Event("change"));
  };
}

export async function checkForChanges() {
  if (isPaused || document.hidden) return;
  const saw = watchCommit();
  try {
    saw((await query("{ commit }")).commit);
    events.dispatchEvent(new Event("reachable"));
  } catch (error) {
    isPaused = error.code === "UNAUTHENTICATED"; // any other is for the next real request to tell
  }
}

export function pollForChanges() {
  setInterval(checkForChanges, POLL_MS);
  addEventListener("focus", checkForChanges);
  document.addEventListener("visibilitychange", checkForChanges);
}
