package main

import (
	"context"
	"log/slog"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/sample"
	"github.com/iceblink/iceblink/internal/server"
)

func demoCommand() *cobra.Command {
	var (
		flags   serverFlags
		dataset string
		scale   float64
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Build a sample lakehouse, time it with and without reflections, and serve it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			demo, err := sample.NewDemo(dataset, scale)
			if err != nil {
				return err
			}
			cfg, err := flags.resolve(cmd)
			if err != nil {
				return err
			}
			if cfg.LogLevel == slog.LevelInfo {
				cfg.LogLevel = slog.LevelWarn // Routine lines would break up the tables.
			}
			return serve(cmd, cfg, func(ctx context.Context, s *server.Server) error {
				c := client.New(s.URL(), s.Token())
				defer c.Close()
				query, err := demo.Run(ctx, c, cmd.OutOrStdout())
				if err != nil {
					return err
				}
				say(cmd.OutOrStdout(), "\nIn another terminal, try:\n  iceblink sql%s %q\n", clientArguments(cfg, s), query)
				announce(cmd, cfg, s)
				if err := demo.Ingest(ctx); err != nil {
					say(cmd.ErrOrStderr(), "No more sign-ins will arrive: %v", err)
				}
				return nil
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&dataset, "dataset", "security", "security, tpch or tpcds")
	completeFlag(cmd, "dataset", "security", "tpch", "tpcds")
	cmd.Flags().Float64Var(&scale, "scale", 0, "for security, units of 5 million sign-ins (default 1); otherwise the scale factor (default 0.1)")
	return cmd
}

// clientArguments returns the flags that a client needs to find s.
func clientArguments(cfg server.Config, s *server.Server) (flags string) {
	defaults := server.DefaultConfig()
	if cfg.HTTP != defaults.HTTP {
		flags += " --url " + s.URL()
	}
	if cfg.DataDir != defaults.DataDir {
		flags += " --data " + strconv.Quote(cfg.DataDir)
	}
	return flags
}
