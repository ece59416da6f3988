import { object } from "./json";

/** Calls a method such as "querier.v1.QuerierService/Series". */
export type Call = (method: string, request: object) => Promise<Record<string, unknown>>;

/** Where the server is, with any proxy's sub-path and without a final slash. */
export function serverAddress(): string {
  return location.origin + location.pathname.replace(/\/[^/]*$/, "");
}

/** Connect's unary JSON protocol. Errors are sentences that the page can show. */
export function connect(signal: AbortSignal): Call {
  return async (method, request) => {
    const response = await fetch(`${serverAddress()}/${method}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json; allow-utf8-labelnames=true",
      },
      body: JSON.stringify(request),
      signal,
    }).catch(() => {
      throw new Error(`The server at ${serverAddress()} does not answer. Is it running?`);
    });
    const reply: unknown = await response.json().catch(() => undefined);
    if (response.ok && reply !== undefined) return object(reply);
    throw new Error(reasonIn(reply) ?? `The server's reply is unusable (HTTP ${response.status}).`);
  };
}

function reasonIn(reply: unknown): string | undefined {
  const message = reply instanceof Object && "message" in reply ? reply.message : undefined;
  return typeof message === "string" && message !== "" ? message : undefined;
}
