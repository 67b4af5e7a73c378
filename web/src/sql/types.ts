/** The families of DuckDB's types that the console treats alike. */
export type Family = "number" | "time" | "boolean" | "nested" | "text";

export function familyOf(type: string): Family {
  if (/^(STRUCT|MAP|UNION|TUPLE|JSON|VARIANT)|\]$/.test(type)) return "nested";
  if (/^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL)/.test(type)) return "number";
  if (/^(DATE|TIMESTAMP)/.test(type)) return "time";
  return type === "BOOLEAN" ? "boolean" : "text";
}

export const shortType = (type: string) => type.replace(" WITH TIME ZONE", "TZ").toLowerCase();

export interface Column {
  name: string;
  type: string;
}
