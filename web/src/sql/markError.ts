import { setDiagnostics } from "@codemirror/lint";
import type { EditorView } from "@codemirror/view";

import { ApiError } from "../api/client";

/** Underlines the place of an error in a statement that starts at an offset of the editor's text. Without one, it clears the mark. */
export function markError(view: EditorView, error: Error | null, sql = view.state.doc.toString(), start = 0) {
  const position = error instanceof ApiError ? error.problem.position : undefined;
  // The server counts code points, and the editor UTF-16 units.
  const at = (codePoints: number) => start + Array.from(sql).slice(0, codePoints).join("").length;
  const marks =
    error && position
      ? [
          {
            from: at(position.offset),
            to: at(position.offset + position.length),
            severity: "error" as const,
            message: error.message,
          },
        ]
      : [];
  view.dispatch(setDiagnostics(view.state, marks));
}
