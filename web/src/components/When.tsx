import { useSyncExternalStore } from "react";

import { relative, timestamp } from "../lib/format";

function everySecond(tick: () => void) {
  const timer = setInterval(tick, 1000);
  return () => clearInterval(timer);
}

const currentSecond = () => Math.floor(Date.now() / 1000) * 1000;

/** A time as its distance from now, kept up to date. */
export function When({ time }: { time: string }) {
  const now = useSyncExternalStore(everySecond, currentSecond);
  return (
    <time dateTime={time} title={timestamp(time)} style={{ whiteSpace: "nowrap" }}>
      {relative(time, now)}
    </time>
  );
}
