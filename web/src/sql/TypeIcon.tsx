import { Braces, Clock, Hash, ToggleLeft, Type } from "lucide-react";

import { familyOf } from "./types";

const looks = {
  number: [Hash, "var(--code-number)"],
  time: [Clock, "var(--code-string)"],
  boolean: [ToggleLeft, "var(--code-type)"],
  nested: [Braces, "var(--code-type)"],
  text: [Type, "var(--code-keyword)"],
} as const;

export function TypeIcon({ type }: { type: string }) {
  const [Icon, color] = looks[familyOf(type)];
  return <Icon size={13} color={color} />;
}
