import type { ReactCodeMirrorRef } from "@uiw/react-codemirror";
import { useEffect, useRef } from "react";

import { markError } from "../../sql/markError";
import { SqlEditor } from "../../sql/SqlEditor";

/** The editor of a reflection's SELECT, with what is wrong underlined. */
export function DraftEditor({
  sql,
  error,
  onChange,
}: {
  sql: string;
  error: Error | null;
  onChange: (sql: string) => void;
}) {
  const editor = useRef<ReactCodeMirrorRef>(null);
  useEffect(() => {
    if (editor.current?.view) markError(editor.current.view, error);
  }, [error]);
  return (
    <SqlEditor
      ref={editor}
      value={sql}
      onChange={onChange}
      minHeight="260px"
      placeholder="SELECT … FROM … GROUP BY ALL"
    />
  );
}
