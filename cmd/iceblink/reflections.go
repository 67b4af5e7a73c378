package main

import (
	"context"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func reflectionsCommand() *cobra.Command {
	return group("reflections", "List, show, refresh and drop reflections",
		listReflections(), showReflection(), refreshReflections(), dropReflections())
}

func listReflections() *cobra.Command {
	cmd, s := withSession(&cobra.Command{Use: "list", Short: "List the reflections", Args: cobra.NoArgs},
		func(ctx context.Context, s *session, _ []string) error {
			size, refreshed := "bytes", "refreshed"
			if s.format == "table" {
				size, refreshed = "format_bytes(bytes) AS size", "date_trunc('second', refreshed) AS refreshed"
			}
			_, _, err := s.print(ctx, "SELECT name, kind, status, rows, "+size+", "+refreshed+
				", array_to_string(sources, ', ') AS sources FROM sys.reflections ORDER BY name")
			return err
		})
	s.format.register(cmd)
	return cmd
}

func showReflection() *cobra.Command {
	cmd, s := withSession(&cobra.Command{Use: "show NAME", Short: "Show a reflection's definition, state and latest refreshes", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, s *session, args []string) error {
			reply, err := s.client.Query(ctx, client.Request{SQL: "FROM sys.reflections WHERE lower(name) = lower(?)", Params: []any{args[0]}})
			if err != nil {
				return err
			} else if len(reply.Rows) == 0 {
				return fault.Errorf(fault.NotFound, "there is no reflection named %q", args[0])
			} else if s.format != "table" {
				return printRows(s, reply.Columns, reply.Rows)
			}
			printRecord(s, reply.Columns, reply.Rows[0])
			say(s.out, "\nLatest refreshes:")
			_, _, err = s.print(ctx, `SELECT date_trunc('second', started) AS started, mode, round(elapsed_ms) AS elapsed_ms, rows_written,
				coalesce(error, reason) AS reason FROM sys.refreshes r WHERE reflection = ? ORDER BY r.started DESC LIMIT 5`, reply.Text("name"))
			return err
		})
	s.format.register(cmd)
	return completeReflections(cmd)
}

// printRecord writes the values of one row under each other.
func printRecord(s *session, columns []client.Column, row []client.Cell) {
	width := 0
	for _, column := range columns {
		width = max(width, len(column.Name)+2)
	}
	for i, cell := range row {
		if !cell.IsNull() {
			say(s.out, "%s%s", runewidth.FillRight(columns[i].Name, width),
				strings.ReplaceAll(printableLines(cell.String()), "\n", "\n"+strings.Repeat(" ", width)))
		}
	}
}

func refreshReflections() *cobra.Command {
	var full bool
	cmd, _ := withSession(&cobra.Command{Use: "refresh NAME...", Short: "Bring reflections up to date, and wait for that", Args: cobra.MinimumNArgs(1)},
		func(ctx context.Context, s *session, names []string) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			for _, name := range names {
				sql := "REFRESH REFLECTION " + plan.QuoteName(name)
				if full {
					sql += " FULL"
				}
				reply, err := s.client.Run(ctx, sql)
				if err != nil {
					return err
				}
				say(s.out, "%s: %s in %.0f ms (%s)", printable(name), reply.Text("mode"), reply.ElapsedMS, printable(reply.Text("reason")))
			}
			return nil
		})
	cmd.Flags().BoolVar(&full, "full", false, "rebuild from the sources")
	return completeReflections(cmd)
}

func dropReflections() *cobra.Command {
	var ifExists bool
	cmd, _ := withSession(&cobra.Command{Use: "drop NAME...", Short: "Drop reflections and their storage", Args: cobra.MinimumNArgs(1)},
		func(ctx context.Context, s *session, names []string) error {
			for _, name := range names {
				_, err := s.client.Run(ctx, "DROP REFLECTION "+plan.QuoteName(name))
				if err == nil {
					say(s.out, "Dropped %s", printable(name))
				} else if !ifExists || !fault.Is(err, fault.NotFound) {
					return err
				}
			}
			return nil
		})
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "pass over a name that no reflection has")
	return completeReflections(cmd)
}

// completeReflections has the shell complete a command's arguments from the server.
func completeReflections(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		flags := clientFlags{url: cmd.Flag("url").Value.String(), data: cmd.Flag("data").Value.String(), ca: cmd.Flag("ca-cert").Value.String()}
		c, err := flags.connect(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.Close()
		return c.Names(cmd.Context(), "SHOW REFLECTIONS", prefix), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}
