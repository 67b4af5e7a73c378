import createFetchClient from "openapi-fetch";
import createQueryClient from "openapi-react-query";

import type { components, paths } from "./schema";
import { token } from "./token";

export type Schemas = components["schemas"];

/** A failure that the server reported. */
export class ApiError extends Error {
  constructor(readonly problem: Schemas["Problem"]) {
    super(problem.detail);
  }
}

/** An operation as the middleware below leaves it: its failure is an Error, which is thrown. */
type Throwing<Operation> = Operation extends { responses: infer Responses }
  ? Omit<Operation, "responses"> & {
      responses: Omit<Responses, "default"> & { default: { content: { "application/problem+json": Error } } };
    }
  : Operation;

export const http =
  createFetchClient<{ [Path in keyof paths]: { [Method in keyof paths[Path]]: Throwing<paths[Path][Method]> } }>();

http.use({
  onRequest({ request }) {
    const current = token.get();
    if (current && !request.headers.has("Authorization")) request.headers.set("Authorization", `Bearer ${current}`);
  },

  async onResponse({ request, response }) {
    if (response.ok) return;
    if (!response.headers.get("Content-Type")?.includes("problem+json")) {
      throw new Error(`The server answered ${response.status} ${response.statusText}.`);
    }
    const problem = (await response.json()) as Schemas["Problem"];
    const revoked = response.status === 401 && request.headers.get("Authorization") === `Bearer ${token.get() ?? ""}`;
    if (revoked) token.set(null);
    throw new ApiError(problem);
  },

  onError: ({ request }) =>
    request.signal.aborted ? undefined : new Error("The server cannot be reached. Is it still running?"),
});

export const api = createQueryClient(http);

/** The body of a reply that has one. */
export async function body<T>(request: Promise<{ data?: T }>): Promise<T> {
  const { data } = await request;
  if (data === undefined) throw new Error("The server's reply is empty.");
  return data;
}
