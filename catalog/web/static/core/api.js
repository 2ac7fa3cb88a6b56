// The one way to the server.

const TOKEN = "lineage.token";

let askForToken = async () => null;
let asking = null;

export class ApiError extends Error {
  constructor(message, { code = "ERROR", candidates = [] } = {}) {
    super(message);
    Object.assign(this, { code, candidates });
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

/** `ask(refused)` gives a token, or null if the user has none. */
export function onUnauthorized(ask) {
  askForToken = ask;
}

/** The data of an answer. Any error throws, so that no view shows part of an answer as whole. */
export async function query(text, variables) {
  const { data, errors } = await request(text, variables);
  if (errors?.length) throw new ApiError(errors[0].message, errors[0].extensions);
  return data;
}

/** The whole GraphQL response. */
export async function request(text, variables = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    const response = await post(JSON.stringify({ query: text, variables }), token);
    if (response.status !== 401) return bodyOf(response);
    if (token === sessionStorage.getItem(TOKEN)) await (asking ??= signIn(token !== null));
  }
}

async function signIn(refused) {
  const token = await askForToken(refused);
  asking = null;
  if (token) return sessionStorage.setItem(TOKEN, token);
  forgetToken();
  throw new ApiError("This catalog needs an access token.", { code: "UNAUTHENTICATED" });
}

async function post(body, token) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  try {
    return await fetch("graphql", { method: "POST", headers, body });
  } catch {
    throw new ApiError("The server cannot be reached.", { code: "UNAVAILABLE" });
  }
}

async function bodyOf(response) {
  const body = await response.json().catch(() => null);
  if (body?.data || body?.errors) return body;
  throw new ApiError(`The server answered with status ${response.status}, and no data.`);
}
