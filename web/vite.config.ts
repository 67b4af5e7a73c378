import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

/** A chunk for each family of libraries, so that a change to the console leaves most of the committed build alone. */
const libraries = {
  react: "react|react-dom|react-router|scheduler|@tanstack",
  mantine: "@mantine[\\\\/](core|hooks|modals|notifications)",
  editor: "@codemirror|@lezer|@uiw",
  formatter: "sql-formatter",
  charts: "recharts|@mantine[\\\\/]charts(?![\\\\/]styles)",
};

export default defineConfig({
  plugins: [react()],
  // embed.go replaces the mark on every request.
  html: { cspNonce: "__CSP_NONCE__" },
  server: { proxy: { "/api": process.env.ICEBLINK_URL ?? "http://127.0.0.1:8470" } },
  build: {
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
    rolldownOptions: {
      output: {
        codeSplitting: {
          groups: Object.entries(libraries).map(([name, packages]) => ({
            name,
            test: new RegExp(`node_modules[\\\\/](${packages})[\\\\/]`),
          })),
        },
      },
    },
  },
  test: {
    // The limits are for a hang: a slow machine must pass.
    testTimeout: 900_000,
    hookTimeout: 900_000,
    expect: { poll: { timeout: 240_000, interval: 200 } },
    fileParallelism: false,
  },
});
