// Asks for the bearer token of a server that wants one.

import { forgetToken, hasToken } from "../core/api.js";
import { h } from "../core/dom.js";
import { askInDialog, field } from "./dialog.js";

const signOut = () => (forgetToken(), location.reload());

export const signOutButton = h("button", { onclick: signOut, hidden: !hasToken() }, "Sign out");

export async function askForToken(refused) {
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
  signOutButton.hidden = !given;
  return given;
}
