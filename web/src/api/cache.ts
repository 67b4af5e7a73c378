import { notifications } from "@mantine/notifications";
import { MutationCache, QueryClient } from "@tanstack/react-query";

import { sentence } from "../lib/format";
import { token } from "./token";

declare module "@tanstack/react-query" {
  interface Register {
    mutationMeta: {
      /** The title of the notice that reports a failure. Without it, the caller shows the error. */
      failure?: string;
      /** It changes nothing on the server. */
      readOnly?: boolean;
    };
    queryMeta: {
      /** It is too much work for the server to repeat after every change. */
      costly?: boolean;
    };
  }
}

/** Options for a request whose answer changes while a page is open. */
export const live = { refetchInterval: 2000 };

/** Options for a request that is repeated only when the user asks, or comes back to its page. */
export const costly = { meta: { costly: true }, refetchOnWindowFocus: false, gcTime: 0 };

export function reloadAfterChange() {
  void cache.invalidateQueries({ predicate: (query) => !query.meta?.costly });
}

export const cache = new QueryClient({
  defaultOptions: {
    // A server on this machine is there even when the network is not.
    queries: { networkMode: "always", retry: false, staleTime: 1000 },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onError(error, _variables, _context, { meta }) {
      if (meta?.failure)
        notifications.show({ color: "red", title: meta.failure, message: sentence(error.message), autoClose: false });
    },
    onSettled(_data, _error, _variables, _context, { meta }) {
      if (!meta?.readOnly) reloadAfterChange();
    },
  }),
});

// What one token saw is not for the next.
let owner = token.get();
token.subscribe(() => {
  if (token.get() !== owner) cache.getQueryCache().clear();
  owner = token.get();
});

export function announce(title: string, message = "") {
  notifications.show({ color: "teal", title, message: sentence(message) });
}
