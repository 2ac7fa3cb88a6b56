// Who is signed in: asks for a sign-in or a token where the server wants one, and signs out.

import { query, signOut } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { askInDialog, field } from "./dialog.js";

let caller = null;

/** `{ name, role, id, maySteward }`. The name is null on a server that asks nobody to sign in. */
export function me() {
  caller ??= query("{ me { name role id } }").then(({ me }) => {
    return { ...me, maySteward: me.role !== "VIEWER" };
  });
  caller.catch(() => (caller = null));
  return caller;
}

const badge = h("div.session");

/** Says who is signed in. */
export function sessionBadge() {
  me().then(
    ({ name, role }) => {
      const leave = h(
        "button",
        { onclick: () => signOut().then(() => location.reload()) },
        "Sign out",
      );
      fill(
        badge,
        name && [h("span", { title: name }, name), h("small", role.toLowerCase()), leave],
      );
    },
    () => fill(badge, h("button", { onclick: () => location.reload() }, "Sign in")),
  );
  return badge;
}

/** Gives a token, or null. With a provider, it leaves the page and comes back to the same view. */
export async function askToSignIn({ refused, provider }) {
  if (provider) {
    const toProvider = () => {
      location.assign(`${provider}?${new URLSearchParams({ view: location.hash.slice(1) })}`);
      return new Promise(() => {});
    };
    const content = h("p", "This catalog is open to those whom your identity provider signs in.");
    return askInDialog({ title: "Sign in", content, action: "Sign in", submit: toProvider });
  }
  // A header can carry only printable ASCII.
  const input = h("input", {
    name: "token",
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: "[ -~]+",
  });
  const given = await askInDialog({
    title: "Sign in",
    content: [
      refused && h("p.callout.bad", { role: "alert" }, "The server refused that token."),
      h("p", "This catalog needs an access token. It is kept in this tab until you close it."),
      field("Access token", input),
    ],
    action: "Sign in",
    submit: ({ token }) => token.trim(),
  });
  // Another token may be somebody else's, and what the page offers must follow.
  if (given && badge.firstChild) setTimeout(() => location.reload());
  return given;
}
