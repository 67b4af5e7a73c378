import { closeCompletion } from "@codemirror/autocomplete";
import { Button, CopyButton, Group, Splitter, Switch, Text } from "@mantine/core";
import { useHotkeys, useOs } from "@mantine/hooks";
import type { ReactCodeMirrorRef } from "@uiw/react-codemirror";
import { AlignLeft, Check, Link2, Play, Square } from "lucide-react";
import { useState, type RefObject } from "react";

import { confirm } from "../../components/confirm";
import { paths } from "../../lib/paths";
import { markError } from "../../sql/markError";
import { pretty } from "../../sql/pretty";
import { isDestructive, statementsToRun, type Statement } from "../../sql/script";
import { SqlEditor } from "../../sql/SqlEditor";
import { SqlBlock } from "../../sql/SqlText";
import { Outcome } from "./Outcome";
import type { Draft } from "./useDrafts";
import { useRun } from "./useRun";
import classes from "./Workbench.module.css";

interface Props {
  draft: Draft;
  editor: RefObject<ReactCodeMirrorRef | null>;
  onEdit: (sql: string) => void;
}

/** One tab: its editor above its result. */
export function Sheet({ draft, editor, onEdit }: Props) {
  const { run, start } = useRun(draft.id);
  const [reflections, setReflections] = useState(true);
  const shortcut = useOs() === "macos" ? "⌘ Enter" : "Ctrl+Enter";
  const isRunning = run?.state === "running";

  function runAtCursor() {
    const view = editor.current?.view;
    if (!view || isRunning) return;
    closeCompletion(view);
    const { doc, selection } = view.state;
    const statements = statementsToRun(doc.toString(), selection.main.from, selection.main.to);
    const go = async (chosen: Statement[]) => {
      markError(view, null);
      const last = await start(chosen, reflections);
      if (last?.state !== "failed" || !view.state.doc.eq(doc)) return;
      markError(view, last.error, last.statement.sql, last.statement.from);
    };
    const destructive = statements.filter(isDestructive).map((statement) => statement.sql);
    if (destructive.length === 0) void go(statements);
    else
      confirm(
        "Run this? It removes or replaces something.",
        <SqlBlock asWritten sql={destructive.join(";\n")} />,
        "Run it",
        () => void go(statements),
      );
  }
  useHotkeys([["mod+Enter", runAtCursor]], [], true);

  return (
    <>
      <Group gap={6} className={classes.bar}>
        {isRunning ? (
          <Button
            w={88}
            color="red"
            leftSection={<Square size={12} fill="currentColor" />}
            onClick={() => run.controller.abort()}
          >
            Cancel
          </Button>
        ) : (
          <Button
            w={88}
            leftSection={<Play size={12} fill="currentColor" />}
            onClick={runAtCursor}
            disabled={draft.sql.trim() === ""}
          >
            Run
          </Button>
        )}
        <Text size="xs" c="dimmed" ml={4} mr="auto" visibleFrom="md">
          {shortcut}
        </Text>
        <Switch
          size="xs"
          mx="xs"
          label="Use reflections"
          checked={reflections}
          onChange={() => setReflections(!reflections)}
        />
        <Button
          variant="subtle"
          color="gray"
          leftSection={<AlignLeft size={14} />}
          onClick={() => onEdit(pretty(draft.sql))}
        >
          Format
        </Button>
        <CopyButton value={location.origin + paths.workbench(draft.sql)}>
          {({ copied, copy }) => (
            <Button
              variant="subtle"
              color="gray"
              leftSection={copied ? <Check size={14} /> : <Link2 size={14} />}
              onClick={copy}
            >
              Copy link
            </Button>
          )}
        </CopyButton>
      </Group>
      <Splitter
        orientation="vertical"
        flex={1}
        mih={0}
        lineSize={1}
        withHandle={false}
        handleColor="var(--line)"
        getHandleProps={() => ({ "aria-label": "Resize the editor" })}
      >
        <Splitter.Pane defaultSize={32} min={8}>
          <SqlEditor
            ref={editor}
            value={draft.sql}
            onChange={onEdit}
            autoFocus
            height="100%"
            style={{ height: "100%" }}
            placeholder="SELECT …"
          />
        </Splitter.Pane>
        <Splitter.Pane defaultSize={68} min={12}>
          <Outcome run={run} shortcut={shortcut} />
        </Splitter.Pane>
      </Splitter>
    </>
  );
}
