package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/query"
)

func applyCommand() *cobra.Command {
	var dryRun, prune bool
	cmd := &cobra.Command{
		Use:               "apply FILE.sql...",
		Short:             "Bring the views and reflections in line with files of CREATE statements",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"sql"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	withSession(cmd, func(ctx context.Context, s *session, paths []string) error {
		ctx, stop := interruptible(ctx)
		defer stop()
		scripts := make([]query.Script, len(paths))
		for i, path := range paths {
			sql, err := readScript(path, cmd.InOrStdin())
			if err != nil {
				return err
			}
			scripts[i] = query.Script{Name: path, SQL: sql}
		}
		steps, err := s.client.PlanApply(ctx, scripts, prune)
		if err != nil {
			return err
		}
		return s.apply(ctx, steps, dryRun)
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the files and print what would change")
	cmd.Flags().BoolVar(&prune, "prune", false, "drop the views and reflections that the files do not name")
	return cmd
}

// readScript reads standard input for the path "-".
func readScript(path string, stdin io.Reader) (string, error) {
	if path == "-" {
		return client.ReadScript(stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return client.ReadScript(file, path)
}

func (s *session) apply(ctx context.Context, steps []query.Step, dryRun bool) error {
	changes, unlisted := 0, ""
	for _, step := range steps {
		say(s.out, "%-9s  %s %s", step.Action, step.Kind, printable(step.Name))
		if step.Action == "unlisted" {
			unlisted = " What is unlisted stays; --prune drops it."
		}
		if step.SQL == "" {
			continue
		}
		if !dryRun {
			if _, err := s.client.Run(ctx, step.SQL); err != nil {
				return fmt.Errorf("%s the %s %s: %w\nThe %d changes before it stay; apply again to go on", step.Action, step.Kind, step.Name, err, changes)
			}
		}
		changes++
	}
	switch {
	case changes == 0:
		say(s.status, "Nothing to change.%s", unlisted)
	case dryRun:
		say(s.status, "A dry run: %s to make.%s", english.Plural(changes, "change", ""), unlisted)
	default:
		say(s.status, "Made %s.%s", english.Plural(changes, "change", ""), unlisted)
	}
	return nil
}
