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

const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

export async function signOut() {
  if (hasToken()) return sessionStorage.removeItem(TOKEN);
  const response = await post("{}", null, "auth/sign-out");
  if (!response.ok && response.status !== 401) throw new ApiError("You are still signed in.");
}

/** `ask({ refused, provider })` gives a token, or null if the user has none. */
export function onUnauthorized(ask) {
  askForToken = ask;
}

/** The data of an answer. Any error throws, so that no view shows part of an answer as whole. */
export async function query(text, variables, extensions) {
  const { data, errors } = await request(text, variables, extensions);
  if (errors?.length) throw new ApiError(errors[0].message, errors[0].extensions);
  return data;
}

/** The whole GraphQL response. */
export async function request(text, variables = {}, extensions = undefined) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    const response = await post(JSON.stringify({ query: text, variables, extensions }), token);
    if (response.status !== 401) return bodyOf(response);
    if (token === sessionStorage.getItem(TOKEN)) await (asking ??= signIn(token, response));
  }
}

async function signIn(tried, response) {
  const provider = response.headers.get("X-Sign-In");
  const token = await askForToken({ refused: tried !== null, provider });
  asking = null;
  if (token) return sessionStorage.setItem(TOKEN, token);
  sessionStorage.removeItem(TOKEN);
  throw new ApiError("You need to sign in.", { code: "UNAUTHENTICATED" });
}

async function post(body, token, path = "graphql") {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  try {
    return await fetch(path, { method: "POST", headers, body });
  } catch {
    throw new ApiError("The server cannot be reached.", { code: "UNAVAILABLE" });
  }
}

async function bodyOf(response) {
  const body = await response.json().catch(() => null);
  if (body?.data || body?.errors) return body;
  throw new ApiError(`The server answered with status ${response.status}, and no data.`);
}
