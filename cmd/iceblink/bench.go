package main

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/bench"
)

func benchCommand() *cobra.Command {
	var (
		opts   bench.Options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:       "bench [" + strings.Join(bench.Suites(), "|") + "]",
		Short:     "Measure a temporary server against plain DuckDB on the same files",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: bench.Suites(),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			opts.Suite, opts.Progress = strings.Join(args, ""), cmd.ErrOrStderr()
			report, err := bench.Run(ctx, opts)
			if err != nil {
				return err
			}
			if !asJSON {
				return report.Print(cmd.OutOrStdout())
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().Int64Var(&opts.Rows, "rows", 20_000_000, "the size of the event table")
	cmd.Flags().StringVar(&opts.Trino.Config, "config", "", "for the trino suites, a server's YAML `file` with a Trino and a writable catalog that it shares")
	cmd.Flags().StringVar(&opts.Trino.Views, "trino-views", "", "Trino's `catalog` for materialized views, if the shared one cannot hold them")
	return cmd
}
