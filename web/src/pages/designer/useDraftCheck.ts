import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";

import { costly } from "../../api/cache";
import { api } from "../../api/client";
import type { Options } from "./OptionFields";

export interface Draft {
  name: string;
  sql: string;
  options: Options;
}

export type DraftCheck = ReturnType<typeof useDraftCheck>;

/** What the server makes of a draft, once its author pauses. The last answers stay in view while the next are on their way. */
export function useDraftCheck(draft: Draft) {
  const text = JSON.stringify(draft);
  const [settled] = useDebouncedValue(text, 300);
  const { name, sql, options } = JSON.parse(settled) as Draft;
  const settings = { ...costly, placeholderData: keepPreviousData, staleTime: Infinity };
  const validation = api.useQuery(
    "post",
    "/api/v1/validate",
    { body: { name, sql, options } },
    { ...settings, enabled: sql.trim() !== "" },
  );
  const isChecked = validation.isSuccess && !validation.isPlaceholderData;
  const estimate = api.useQuery(
    "post",
    "/api/v1/advisor/preview",
    { body: { sql, options } },
    { ...settings, enabled: isChecked },
  );
  const isCurrent = settled === text;
  return {
    validation,
    estimate,
    isValid: isCurrent && isChecked,
    error: isCurrent ? validation.error : null,
    isBusy: !isCurrent || validation.isFetching || estimate.isFetching,
  };
}
