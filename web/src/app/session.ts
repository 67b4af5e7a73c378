import { createContext, use } from "react";

import type { Schemas } from "../api/client";

export const SessionContext = createContext<Schemas["Identity"] | undefined>(undefined);

/** Who is signed in, and what to show them. The server enforces the same rules. */
export function useSession() {
  const me = use(SessionContext);
  if (!me) throw new Error("Nobody is signed in.");
  return { ...me, isAdmin: me.role === "admin" };
}
