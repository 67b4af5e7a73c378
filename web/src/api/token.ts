const key = "iceblink.token";
const changed = "iceblink.token-changed";

/** The token that this browser signed in with. All its tabs share it. */
export const token = {
  get: () => localStorage.getItem(key),

  set(value: string | null) {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    dispatchEvent(new Event(changed));
  },

  subscribe: (listener: () => void) => {
    const subscription = new AbortController();
    for (const event of [changed, "storage"]) addEventListener(event, listener, { signal: subscription.signal });
    return () => subscription.abort();
  },
};
