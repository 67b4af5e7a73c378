import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "Inter, system-ui, sans-serif",
  fontFamilyMonospace: "'JetBrains Mono', ui-monospace, monospace",
  fontSizes: { xs: "0.75rem", sm: "0.8125rem", md: "0.875rem", lg: "1rem", xl: "1.25rem" },
  headings: {
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.375rem" }, h2: { fontSize: "0.875rem" }, h3: { fontSize: "0.8125rem" } },
  },
  primaryColor: "ice",
  primaryShade: { light: 7, dark: 7 },
  defaultRadius: 6,
  cursorType: "pointer",
  respectReducedMotion: true,
  // prettier-ignore
  colors: {
    ice: ["#eaf5ff", "#d9ecfd", "#b0d8fa", "#84c1f6", "#58a9f0", "#3493e8", "#1c80d9", "#0f6fc5", "#0b5ca6", "#0a4a85"],
    gray: ["#f7f9fb", "#eff2f6", "#e4e9ef", "#d9dfe7", "#c4ccd7", "#9aa5b4", "#626e7f", "#475263", "#2f3846", "#1a212c"],
    dark: ["#dbe2ec", "#b9c3d1", "#8f9bad", "#667285", "#2f3948", "#252e3b", "#1c2430", "#151b25", "#0f141c", "#0a0e14"],
  },
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Badge: {
      defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 550, fz: "xs", lts: 0, px: 7, w: "max-content" },
    },
    Button: { defaultProps: { size: "xs", fz: "sm", fw: 550 } },
    ActionIcon: { defaultProps: { variant: "subtle", color: "gray" } },
    SegmentedControl: { styles: { label: { paddingInline: 10 } } },
    Text: { defaultProps: { size: "sm" } },
    Tooltip: { defaultProps: { openDelay: 300, fz: "xs", events: { hover: true, focus: true, touch: false } } },
    Table: { defaultProps: { horizontalSpacing: "md", verticalSpacing: 8, tabularNums: true } },
    Menu: { defaultProps: { position: "bottom-end", shadow: "md" } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
  },
});

export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-text": "var(--mantine-color-gray-9)",
    "--mantine-color-default-border": "var(--mantine-color-gray-3)",
    // The library's own shades are too pale for small text.
    "--mantine-color-yellow-light-color": "#7a5200",
    "--mantine-color-orange-light-color": "#a33c06",
    "--mantine-color-teal-light-color": "#066649",
  },
  dark: {
    "--mantine-color-gray-light": "var(--mantine-color-dark-5)",
    "--mantine-color-gray-light-hover": "var(--mantine-color-dark-4)",
    "--mantine-color-gray-light-color": "var(--mantine-color-dark-0)",
  },
});
