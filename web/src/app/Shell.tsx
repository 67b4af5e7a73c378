import {
  ActionIcon,
  AppShell,
  Box,
  Burger,
  Group,
  NavLink,
  Text,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Database, Gauge, History, Layers, Lightbulb, LogOut, Moon, Settings, SquareTerminal, Sun } from "lucide-react";
import { NavLink as RouterLink, Outlet, ScrollRestoration } from "react-router";

import { token } from "../api/token";
import { Note } from "../components/Page";
import { forgetDrafts } from "../pages/workbench/useDrafts";
import { Logo } from "./Logo";
import { useSession } from "./session";
import classes from "./Shell.module.css";

const sections = [
  { to: "/", label: "Overview", icon: Gauge },
  { to: "/sql", label: "SQL", icon: SquareTerminal },
  { to: "/catalog", label: "Catalog", icon: Database },
  { to: "/reflections", label: "Reflections", icon: Layers },
  { to: "/queries", label: "Queries", icon: History },
  { to: "/advisor", label: "Advisor", icon: Lightbulb, forAdmins: true },
  { to: "/settings", label: "Settings", icon: Settings },
];

export function Shell() {
  const { isAdmin } = useSession();
  const [menuOpen, menu] = useDisclosure();
  return (
    <AppShell
      header={{ height: { base: 48, sm: 0 } }}
      navbar={{ width: 196, breakpoint: "sm", collapsed: { mobile: !menuOpen } }}
      withBorder={false}
    >
      <button className={classes.skip} onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="sm">
          <Burger size="sm" opened={menuOpen} onClick={menu.toggle} aria-label="Menu" />
          <Logo />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar className={classes.navbar}>
        <Box px={8} pt={10} pb={20} visibleFrom="sm">
          <Logo />
        </Box>
        <AppShell.Section grow>
          {sections
            .filter((section) => isAdmin || !section.forAdmins)
            .map(({ to, label, icon: Icon }) => (
              <NavLink
                key={to}
                component={RouterLink}
                to={to}
                label={label}
                leftSection={<Icon size={16} />}
                className={classes.link}
                onClick={menu.close}
              />
            ))}
        </AppShell.Section>
        <Account />
      </AppShell.Navbar>
      <AppShell.Main tabIndex={-1} className={classes.main}>
        <Outlet />
      </AppShell.Main>
      <ScrollRestoration getKey={(location) => location.pathname} />
    </AppShell>
  );
}

function Account() {
  const { name, role } = useSession();
  const { toggleColorScheme } = useMantineColorScheme();
  const isDark = useComputedColorScheme() === "dark";
  const themeLabel = isDark ? "Light theme" : "Dark theme";
  const signOut = () => {
    forgetDrafts();
    token.set(null);
  };
  return (
    <Group gap={2} wrap="nowrap" className={classes.account}>
      <Box flex={1} miw={0}>
        <Text fw={550} truncate title={name}>
          {name}
        </Text>
        <Note>{role === "admin" ? "Administrator" : "Reader"}</Note>
      </Box>
      <Tooltip label={themeLabel}>
        <ActionIcon aria-label={themeLabel} onClick={toggleColorScheme}>
          {isDark ? <Sun size={16} /> : <Moon size={16} />}
        </ActionIcon>
      </Tooltip>
      <Tooltip label="Sign out">
        <ActionIcon aria-label="Sign out" onClick={signOut}>
          <LogOut size={16} />
        </ActionIcon>
      </Tooltip>
    </Group>
  );
}
