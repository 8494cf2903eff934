// libfx's requests, through the host's fetch.

import { toBase64 } from "./bytes.js";

const FOUND = 302;

export function offerFetch(peer, fetch) {
  const exchanges = new Map();

  peer.handlers.set("fetch", async (signal, number, method, url, headers, body) => {
    const exchange = { controller: new AbortController() };
    exchanges.set(number, exchange);
    signal.onabort = () => exchange.controller.abort(); // A backend that has died closes nothing.
    if (globalThis.location) delete headers["user-agent"]; // A server's CORS rules would have to allow it.
    // A redirect could take the key to another server, and the page's cookies are not the provider's business.
    const only = { redirect: "manual", credentials: "omit", signal: exchange.controller.signal };
    const response = await explained(() => fetch(url, { method, headers, body: body || undefined, ...only }));
    exchange.reader = response.body?.getReader();
    return [response.type === "opaqueredirect" ? FOUND : response.status, Object.fromEntries(response.headers)];
  });

  peer.handlers.set("fetch.read", async (signal, number) => {
    const { controller, reader } = exchanges.get(number);
    signal.onabort = () => controller.abort();
    while (reader) {
      const { done, value } = await explained(() => reader.read());
      if (done) break;
      if (value.length) return toBase64(value);
    }
    return "";
  });

  peer.handlers.set("fetch.close", (_, number) => {
    const { controller, reader } = exchanges.get(number);
    exchanges.delete(number);
    controller.abort();
    return reader?.cancel(); // A host's own fetch may not heed the signal.
  });
}

/** Node says only "fetch failed", and keeps the reason in `cause`. A browser gives none. */
async function explained(work) {
  try {
    return await work();
  } catch (error) {
    const hint =
      globalThis.location && error?.name === "TypeError" ? " (or the server's CORS rules refuse this page)" : "";
    throw new Error(`${error?.cause?.message || error?.cause?.code || error?.message || error}${hint}`);
  }
}
