package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/reflections/advisor"
)

func adviseCommand() *cobra.Command {
	var (
		budget         string
		create, asJSON bool
		cmd            *cobra.Command
	)
	cmd, _ = withSession(&cobra.Command{
		Use: "advise [FILE.sql]", Short: "Recommend reflections for the query history, or for a file of queries", Args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		var workload io.Reader
		if len(args) == 1 && args[0] == "-" {
			workload = cmd.InOrStdin()
		} else if len(args) == 1 {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			workload = file
		}
		advice, err := s.client.Advise(ctx, workload, budget)
		if err != nil {
			return err
		}
		if asJSON {
			err = json.NewEncoder(s.out).Encode(advice)
		} else {
			printAdvice(s, advice)
		}
		for i := 0; create && err == nil && i < len(advice.Recommendations); i++ {
			if _, err = s.client.Run(ctx, advice.Recommendations[i].SQL); err == nil {
				say(s.status, "Created %s", advice.Recommendations[i].Name)
			}
		}
		return err
	})
	cmd.Flags().StringVar(&budget, "budget", "", "the storage to use: a `size` such as 2GB, or a share of the tables such as 5% (default 20%, and at least 64MB)")
	cmd.Flags().BoolVar(&create, "create", false, "create the recommended reflections")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the advice as JSON")
	cmd.AddCommand(ledgerCommand(), autopilotCommand())
	return cmd
}

// printAdvice writes a script: all but the recommended statements is comments.
func printAdvice(s *session, advice *advisor.Advice) {
	comment := func(format, text string) { say(s.out, "-- "+format, printable(text)) }
	for _, skipped := range advice.Skipped {
		say(s.status, "Skipped the statement at line %d: %s", skipped.Line, printable(skipped.Message))
	}
	comment("%s", advice.Message)
	for _, r := range advice.Recommendations {
		say(s.out, "")
		comment("%s", r.Reason)
		say(s.out, "-- Serves %s and saves %s. Takes %s, %s to build and %s to refresh.", english.Plural(int(r.Runs), "query", "queries"),
			advisor.FormatMS(r.SavedMS), humanize.Bytes(uint64(r.Bytes)), advisor.FormatMS(r.BuildMS), advisor.FormatMS(r.RefreshMS))
		for _, helped := range r.Queries {
			say(s.out, "--   %d x %s -> %s: %.100s", helped.Runs, advisor.FormatMS(helped.BeforeMS), advisor.FormatMS(helped.AfterMS),
				printable(strings.Join(strings.Fields(helped.SQL), " ")))
		}
		say(s.out, "%s;", printableLines(r.SQL))
	}
	for _, miss := range advice.NearMisses {
		say(s.out, "")
		comment("Or: %s", miss.Message)
		for line := range strings.SplitSeq(miss.SQL+";", "\n") {
			comment("  %s", line)
		}
	}
}

func ledgerCommand() *cobra.Command {
	var window string
	cmd, s := withSession(&cobra.Command{Use: "ledger", Short: "Show what each reflection has saved and cost", Args: cobra.NoArgs},
		func(ctx context.Context, s *session, _ []string) error {
			var ledger advisor.Ledger
			if err := s.client.Call(ctx, http.MethodGet, "/advisor/ledger?window="+url.QueryEscape(window), nil, &ledger); err != nil {
				return err
			}
			var rows [][]any
			for _, a := range ledger.Reflections {
				saved, flags := advisor.FormatMS(a.SavedMS), []string{}
				if a.SavedEstimatedMS > 0 {
					saved += " (estimate)"
				}
				for _, flag := range a.Flags {
					flags = append(flags, flag.Reason)
				}
				rows = append(rows, []any{
					a.Name, a.Queries, saved, advisor.FormatMS(a.RefreshMS), humanize.Bytes(uint64(a.Bytes)), advisor.FormatMS(a.NetMS), strings.Join(flags, " "),
				})
			}
			return printValues(s, "reflection queries saved refreshing size net flags", rows)
		})
	cmd.Flags().StringVar(&window, "window", "7d", "how far back to go: a `duration` from 1m to 90d")
	s.format.register(cmd)
	return cmd
}

func autopilotCommand() *cobra.Command {
	var budget string
	cmd, s := withSession(&cobra.Command{
		Use: "autopilot [on|off]", Short: "Switch the autopilot, or show its decisions",
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs), ValidArgs: []string{"on", "off"},
	}, func(ctx context.Context, s *session, args []string) error {
		var state advisor.Autopilot
		if err := s.client.Call(ctx, http.MethodGet, "/advisor/autopilot", nil, &state); err != nil {
			return err
		}
		settings := state.AutopilotSettings
		if len(args) == 1 {
			settings.Enabled = args[0] == "on"
		}
		if budget != "" {
			parsed, err := advisor.ParseBudget(budget)
			if err != nil || parsed.Bytes == 0 {
				return fault.Errorf(fault.InvalidInput, "the autopilot's budget cannot be %q; write a size such as 2GB", budget)
			}
			settings.BudgetBytes = parsed.Bytes
		}
		if settings != state.AutopilotSettings {
			if err := s.client.Call(ctx, http.MethodPut, "/advisor/autopilot", settings, &state); err != nil {
				return err
			}
		}
		say(s.status, "The autopilot is %s. Its reflections take %s of %s.", map[bool]string{true: "on", false: "off"}[state.Enabled],
			humanize.Bytes(uint64(state.UsedBytes)), humanize.Bytes(uint64(state.BudgetBytes)))
		var rows [][]any
		for _, d := range state.Decisions {
			rows = append(rows, []any{d.Time.Truncate(time.Second), d.Action, d.Reflection, d.Reason})
		}
		return printValues(s, "time action reflection reason", rows)
	})
	cmd.Flags().StringVar(&budget, "budget", "", "the most that its reflections may store: a `size` such as 2GB")
	s.format.register(cmd)
	return cmd
}
