import { object } from "./json";

export interface Call {
  /** Calls a method such as "querier.v1.QuerierService/Series", by Connect's JSON protocol. */
  (method: string, request: object): Promise<Record<string, unknown>>;
  /** Any other request, which is a POST if it has a body. */
  send: (path: string, body?: BodyInit, headers?: Record<string, string>) => Promise<Response>;
}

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

/** Errors are sentences that the page can show. */
export function connect(signal: AbortSignal, onWarning: (text: string) => void): Call {
  const tenant = chosenTenant();
  const send: Call["send"] = async (path, body, headers) => {
    const response = await fetch(`${serverAddress()}/${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: {
        ...headers,
        // The encoding leaves every valid name as it is, and lets the server explain the others.
        ...(tenant && { "X-Scope-OrgID": encodeURIComponent(tenant) }),
      },
      body,
      signal,
    }).catch(() => {
      throw new Error(`The server at ${serverAddress()} does not answer. Is it running?`);
    });
    const warning = response.headers.get("Pyrometer-Warning");
    if (warning) onWarning(warning);
    if (response.ok) return response;
    const { status } = response;
    const reason = reasonIn(await response.json().catch(() => undefined));
    if (status === 401 || status === 403) {
      throw new Refusal(status, `The server answered: ${reason ?? `HTTP ${status}`}.`);
    }
    throw new Error(reason ?? unusable(status));
  };
  const headers = {
    "Content-Type": "application/json",
    Accept: "application/json; allow-utf8-labelnames=true",
  };
  const call = async (method: string, request: object) =>
    jsonOf(await send(method, JSON.stringify(request), headers));
  return Object.assign(call, { send });
}

const unusable = (status: number) => `The server's reply is unusable (HTTP ${status}).`;

export async function jsonOf(response: Response): Promise<Record<string, unknown>> {
  return object(
    await response.json().catch(() => {
      throw new Error(unusable(response.status));
    }),
  );
}

function reasonIn(reply: unknown): string | undefined {
  const message = reply instanceof Object && "message" in reply ? reply.message : undefined;
  return typeof message === "string" && message !== "" ? message : undefined;
}
