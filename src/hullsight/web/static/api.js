// Talking to the service. Paths are relative, so a proxy may put the console under a prefix.

/** The response, or an error with the service's own message and its `status`. */
export async function request(path, options = {}) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The service does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The service answered ${response.status} ${response.statusText}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function get(path, query, signal) {
  return (await request(withQuery(path, query), { signal })).json();
}

export function send(method, path, value, headers = {}) {
  headers = { "Content-Type": "application/json", ...headers };
  return request(path, { method, headers, body: JSON.stringify(value) });
}

/** Hand an answer to the browser as a file, under the name that the service gave it. */
export async function download(path) {
  const response = await request(path);
  const [, name] = response.headers.get("content-disposition").match(/"(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const cameraPath = (name, part) => `cameras/${encodeURIComponent(name)}/${part}`;

/** Wrap `work(signal)` so that each call cancels the one before, whose answer is out of date. */
export function latestOnly(work, onError) {
  let controller;
  return (...values) => {
    controller?.abort();
    controller = new AbortController();
    const onFault = (error) => error.name === "AbortError" || onError(error);
    return work(controller.signal, ...values).catch(onFault);
  };
}
