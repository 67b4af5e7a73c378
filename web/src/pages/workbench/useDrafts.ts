import { useLocalStorage } from "@mantine/hooks";

const key = "iceblink.drafts";

/** The text of one tab. */
export interface Draft {
  id: number;
  sql: string;
}

interface Drafts {
  all: Draft[];
  activeId: number;
}

const blank: Draft = { id: 1, sql: "" };
const initial: Drafts = { all: [blank], activeId: blank.id };

export const forgetDrafts = () => localStorage.removeItem(key);

/** The workbench's tabs, which this browser keeps until its user signs out. */
export function useDrafts() {
  const [{ all, activeId }, set] = useLocalStorage({ key, defaultValue: initial, getInitialValueInEffect: false });
  return {
    all,
    active: all.find((draft) => draft.id === activeId) ?? all.at(-1) ?? blank,
    select: (id: number) => set((now) => ({ ...now, activeId: id })),
    edit: (id: number, sql: string) =>
      set((now) => ({ ...now, all: now.all.map((draft) => (draft.id === id ? { id, sql } : draft)) })),
    close: (id: number) => set((now) => ({ ...now, all: now.all.filter((draft) => draft.id !== id) })),
    /** Shows the tab that has this text, making one if need be. */
    open: (sql: string) =>
      set((now) => {
        const same = now.all.find((draft) => draft.sql === sql);
        if (same) return { ...now, activeId: same.id };
        const used = now.all.filter((draft) => draft.sql !== "");
        const id = Math.max(0, ...now.all.map((draft) => draft.id)) + 1;
        return { all: [...used, { id, sql }], activeId: id };
      }),
  };
}
