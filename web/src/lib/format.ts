import dayjs from "dayjs";
import prettyBytes from "pretty-bytes";
import prettyMs from "pretty-ms";

const locale = "en-US";
const threeDigits = new Intl.NumberFormat(locale, { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat(locale, { style: "percent", maximumSignificantDigits: 2 });

export const count = (n: number) => Math.round(n).toLocaleString(locale);
export const compact = (n: number) => short.format(n);
export const bytes = (n: number) => prettyBytes(n);
export const times = (ratio: number) => `${threeDigits.format(ratio)}×`;

export function plural(n: number, one: string, many = `${one}s`): string {
  return `${count(n)} ${n === 1 ? one : many}`;
}

/** A part of a whole. Nearly all is never shown as all. */
export function percent(part: number, whole = 1): string {
  const ratio = part / whole;
  if (!Number.isFinite(ratio)) return "–";
  if (ratio > 0 && ratio < 0.0001) return "<0.01%";
  if (ratio > 0.99 && ratio < 1) return ">99%";
  return share.format(ratio);
}

export function duration(ms: number): string {
  if (Math.abs(ms) < 999.5) return `${threeDigits.format(Number(ms.toFixed(2)))} ms`;
  if (Math.abs(ms) < 60_000) return `${threeDigits.format(ms / 1000)} s`;
  return prettyMs(ms, { unitCount: 2, secondsDecimalDigits: 0 });
}

export const timestamp = (time: string | number) => dayjs(time).format("YYYY-MM-DD HH:mm:ss");

export function relative(time: string, now: number): string {
  const ms = now - Date.parse(time);
  if (Math.abs(ms) < 2000) return "just now";
  const span = prettyMs(Math.abs(ms), { compact: true });
  return ms > 0 ? `${span} ago` : `in ${span}`;
}

/** Starts a server's phrase with a capital, unless its first word may be a name. */
export const sentence = (text: string) => text.replace(/^[a-z](?=[a-z]*(\s|$))/, (letter) => letter.toUpperCase());
