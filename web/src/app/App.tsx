import { MantineProvider } from "@mantine/core";
import { ModalsProvider } from "@mantine/modals";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { RouterProvider } from "react-router/dom";

import { cache } from "../api/cache";
import { styleNonce } from "../lib/nonce";
import { router } from "./routes";
import { SessionGate } from "./SessionGate";
import { cssVariables, theme } from "./theme";

export function App() {
  return (
    <MantineProvider
      theme={theme}
      cssVariablesResolver={cssVariables}
      defaultColorScheme="auto"
      getStyleNonce={() => styleNonce}
    >
      <QueryClientProvider client={cache}>
        <SessionGate>
          <ModalsProvider>
            <Notifications limit={3} />
            <RouterProvider router={router} />
          </ModalsProvider>
        </SessionGate>
      </QueryClientProvider>
    </MantineProvider>
  );
}
