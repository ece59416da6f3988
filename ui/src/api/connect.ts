import { object } from "./json";

/** Calls a method such as "querier.v1.QuerierService/Series". */
export type Call = (method: string, request: object) => Promise<Record<string, unknown>>;

/** Where the server is, with any proxy's sub-path and without a final slash. */
export function serverAddress(): string {
  return location.origin + location.pathname.replace(/\/[^/]*$/, "");
}

/** The tenant that the page's address names. Without one, the server decides. */
export function chosenTenant(): string | undefined {
  return new URLSearchParams(location.search).get("tenant") || undefined;
}

/** The server wants credentials (401), or others than it was given (403). */
export class Refusal extends Error {
  constructor(
    readonly status: 401 | 403,
    reason: string,
  ) {
    super(reason);
  }
}

/** Connect's unary JSON protocol. Errors are sentences that the page can show. */
export function connect(signal: AbortSignal, onWarning: (text: string) => void): Call {
  const tenant = chosenTenant();
  return async (method, request) => {
    const response = await fetch(`${serverAddress()}/${method}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json; allow-utf8-labelnames=true",
        // The encoding leaves every valid name as it is, and lets the server explain the others.
        ...(tenant && { "X-Scope-OrgID": encodeURIComponent(tenant) }),
      },
      body: JSON.stringify(request),
      signal,
    }).catch(() => {
      throw new Error(`The server at ${serverAddress()} does not answer. Is it running?`);
    });
    const warning = response.headers.get("Pyrometer-Warning");
    if (warning) onWarning(warning);
    const reply: unknown = await response.json().catch(() => undefined);
    if (response.ok && reply !== undefined) return object(reply);
    const { status } = response;
    if (status === 401 || status === 403) {
      throw new Refusal(status, `The server answered: ${reasonIn(reply) ?? `HTTP ${status}`}.`);
    }
    throw new Error(reasonIn(reply) ?? `The server's reply is unusable (HTTP ${status}).`);
  };
}

function reasonIn(reply: unknown): string | undefined {
  const message = reply instanceof Object && "message" in reply ? reply.message : undefined;
  return typeof message === "string" && message !== "" ? message : undefined;
}
