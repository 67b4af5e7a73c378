const segment = encodeURIComponent;

/** SQL travels in the fragment, which no server or proxy sees. */
const fragment = (values: Record<string, string>) => `#${new URLSearchParams(values).toString()}`;

/** The console's own addresses. */
export const paths = {
  reflection: (name: string) => `/reflections/${segment(name)}`,
  editReflection: (name: string) => `/reflections/${segment(name)}/edit`,
  dataset: (sqlName: string) => `/catalog/${segment(sqlName)}`,
  query: (id: string) => `/queries/${segment(id)}`,
  queriesServedBy: (reflection: string) => `/queries?reflection=${segment(reflection)}`,
  workbench: (sql: string) => `/sql${fragment({ sql })}`,
  designOn: (sqlName: string) => `/design?dataset=${segment(sqlName)}`,
};

export const readFragment = (hash: string) => new URLSearchParams(hash.slice(1));
