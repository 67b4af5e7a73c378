import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { syntaxHighlighting } from "@codemirror/language";
import { Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import CodeMirror, { type ReactCodeMirrorProps, type ReactCodeMirrorRef } from "@uiw/react-codemirror";
import type { Ref } from "react";

import { styleNonce } from "../lib/nonce";
import { completeSql } from "./completion";
import { duckdb } from "./dialect";

const theme = EditorView.theme({
  "&": { fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)", lineHeight: "1.65" },
  ".cm-content": { padding: "10px 0" },
  ".cm-cursor": { borderLeftColor: "var(--mantine-color-text)" },
  ".cm-gutters": { background: "var(--surface)", border: "none", color: "var(--dimmed)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "44px", paddingRight: "10px" },
  ".cm-selectionBackground": { background: "var(--selection) !important" },
  ".cm-placeholder": { color: "var(--dimmed)" },
  ".cm-tooltip, .cm-panels": {
    background: "var(--surface)",
    color: "inherit",
    border: "var(--border)",
    borderRadius: "6px",
  },
  ".cm-tooltip": { boxShadow: "var(--mantine-shadow-md)", overflow: "hidden" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    fontFamily: "var(--mantine-font-family-monospace)",
    fontSize: "12px",
    maxHeight: "16em",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--selection)", color: "inherit" },
  ".cm-completionDetail": { float: "right", marginLeft: "24px", color: "var(--dimmed)", fontStyle: "normal" },
  ".cm-completionMatchedText": { color: "var(--accent)", fontWeight: "600", textDecoration: "none" },
  ".cm-lintRange-error": { backgroundColor: "var(--mantine-color-red-light)" },
});

/** Left to itself, Chrome keeps the look of text that is typed over with an inline style, which the policy refuses. */
const typeOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to } = view.state.selection.main;
    if (inputType !== "insertText" || data === null || from === to) return false;
    const insert = () =>
      view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handlers = view.state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});

const extensions = [
  typeOver,
  duckdb.extension,
  syntaxHighlighting(classHighlighter),
  autocompletion({ override: [completeSql], icons: false }),
  // Mod-Enter belongs to the page, which runs the statement. Tab leaves the editor unless it completes a word.
  Prec.highest(
    keymap.of([
      { key: "Mod-Enter", run: () => true },
      { key: "Tab", run: acceptCompletion },
    ]),
  ),
  EditorView.cspNonce.of(styleNonce),
  EditorView.contentAttributes.of({ "aria-label": "SQL" }),
  EditorView.lineWrapping,
];

const setup = {
  foldGutter: false,
  highlightActiveLine: false,
  highlightActiveLineGutter: false,
  autocompletion: false,
  syntaxHighlighting: false,
};

export function SqlEditor(props: ReactCodeMirrorProps & { ref?: Ref<ReactCodeMirrorRef> }) {
  return <CodeMirror theme={theme} extensions={extensions} basicSetup={setup} indentWithTab={false} {...props} />;
}
