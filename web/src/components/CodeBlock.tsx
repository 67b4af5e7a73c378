import { ActionIcon, CopyButton, Tooltip } from "@mantine/core";
import { Check, Copy } from "lucide-react";
import type { ReactNode } from "react";

import classes from "./components.module.css";

/** Code with a button that copies it. The children, if any, are how it looks. */
export function CodeBlock({ code, children }: { code: string; children?: ReactNode }) {
  return (
    <div className={classes.code}>
      <pre>{children ?? code}</pre>
      <CopyButton value={code}>
        {({ copied, copy }) => (
          <Tooltip label={copied ? "Copied" : "Copy"}>
            <ActionIcon onClick={copy} aria-label="Copy" pos="absolute" top={6} right={8}>
              {copied ? <Check size={14} /> : <Copy size={14} />}
            </ActionIcon>
          </Tooltip>
        )}
      </CopyButton>
    </div>
  );
}
