import { keepPreviousData } from "@tanstack/react-query";

import { useSession } from "../app/session";
import { api } from "./client";

/** The span over which pages report a reflection's benefit. */
export const benefitWindow = { value: "7d", label: "7 days" };

/** What reflections saved and cost. Only admins may know, so for a reader it never loads. */
export function useLedger(window = benefitWindow.value, reflection?: string) {
  const { isAdmin } = useSession();
  return api.useQuery(
    "get",
    "/api/v1/advisor/ledger",
    { params: { query: { window, reflection } } },
    { enabled: isAdmin, refetchInterval: 5000, placeholderData: keepPreviousData },
  );
}
