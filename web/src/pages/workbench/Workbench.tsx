import { ActionIcon, CloseButton, Group, Splitter, Tooltip, UnstyledButton } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import type { ReactCodeMirrorRef } from "@uiw/react-codemirror";
import { Plus } from "lucide-react";
import { useEffect, useEffectEvent, useRef } from "react";
import { useLocation, useNavigate } from "react-router";

import { confirm } from "../../components/confirm";
import { readFragment } from "../../lib/paths";
import { CatalogTree } from "./CatalogTree";
import { Sheet } from "./Sheet";
import { useDrafts, type Draft } from "./useDrafts";
import { discardRun } from "./useRun";
import classes from "./Workbench.module.css";

export function Component() {
  const drafts = useDrafts();
  const editor = useRef<ReactCodeMirrorRef>(null);
  const isNarrow = useMediaQuery("(max-width: 48em)", false, { getInitialValueInEffect: false });

  // A link's SQL is opened and never run, since anyone can make a link.
  const linked = readFragment(useLocation().hash).get("sql");
  const navigate = useNavigate();
  const openLinked = useEffectEvent((sql: string) => {
    drafts.open(sql);
    void navigate("/sql", { replace: true });
  });
  useEffect(() => {
    if (linked !== null) openLinked(linked);
  }, [linked]);

  const insert = (text: string) => {
    const view = editor.current?.view;
    view?.dispatch(view.state.replaceSelection(text));
    view?.focus();
  };
  const close = ({ id, sql }: Draft) => {
    const discard = () => {
      drafts.close(id);
      discardRun(id);
    };
    if (sql.trim() === "") discard();
    else confirm(`Close Query ${id}?`, "Its SQL will be lost.", "Close tab", discard);
  };

  const sheets = (
    <div className={classes.sheets}>
      <Group component="nav" aria-label="Tabs" gap={0} wrap="nowrap" className={classes.tabs}>
        {drafts.all.map((draft) => (
          <div key={draft.id} className={classes.tab} data-active={draft === drafts.active || undefined}>
            <UnstyledButton
              aria-current={draft === drafts.active}
              title={draft.sql.slice(0, 200)}
              onClick={() => drafts.select(draft.id)}
            >
              Query {draft.id}
            </UnstyledButton>
            {drafts.all.length > 1 && (
              <CloseButton size="xs" aria-label={`Close Query ${draft.id}`} onClick={() => close(draft)} />
            )}
          </div>
        ))}
        <Tooltip label="New tab">
          <ActionIcon aria-label="New tab" mx={6} onClick={() => drafts.open("")}>
            <Plus size={15} />
          </ActionIcon>
        </Tooltip>
      </Group>
      <Sheet
        key={drafts.active.id}
        draft={drafts.active}
        editor={editor}
        onEdit={(sql) => drafts.edit(drafts.active.id, sql)}
      />
    </div>
  );

  return (
    <div className={classes.workbench}>
      <title>SQL · Iceblink</title>
      {isNarrow ? (
        sheets
      ) : (
        <Splitter
          h="100%"
          lineSize={1}
          withHandle={false}
          handleColor="var(--line)"
          getHandleProps={() => ({ "aria-label": "Resize the catalog" })}
        >
          <Splitter.Pane defaultSize="264px" min="160px" max="520px">
            <CatalogTree onInsert={insert} />
          </Splitter.Pane>
          <Splitter.Pane defaultSize={100}>{sheets}</Splitter.Pane>
        </Splitter>
      )}
    </div>
  );
}
