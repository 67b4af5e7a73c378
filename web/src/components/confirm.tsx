import { Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import type { ReactNode } from "react";

/** Asks before something that cannot be undone. The focus starts on the way out. */
export function confirm(title: string, consequence: ReactNode, verb: string, onConfirm: () => void) {
  modals.openConfirmModal({
    title,
    styles: { title: { fontWeight: 600, overflowWrap: "anywhere" } },
    children: <Text component="div">{consequence}</Text>,
    labels: { confirm: verb, cancel: "Cancel" },
    confirmProps: { color: "red" },
    cancelProps: { "data-autofocus": true },
    onConfirm,
  });
}
