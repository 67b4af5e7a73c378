package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/version"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnavailable = 3
	exitDenied      = 4
	exitInterrupted = 130
)

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "iceblink",
		Short:         "Fast, current answers from Apache Iceberg tables",
		Version:       version.Number(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.AddCommand(serveCommand(), demoCommand(), sqlCommand(), loadCommand(), benchCommand())
	root.AddCommand(reflectionsCommand(), applyCommand(), tokensCommand(), adviseCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	printError(stderr, err)
	switch {
	case !parsed:
		say(stderr, "Run '%s --help' for usage.", command.CommandPath())
		return exitUsage
	case fault.Is(err, fault.Cancelled):
		return exitInterrupted
	case fault.Is(err, fault.Unavailable) || fault.Is(err, fault.Overloaded):
		return exitUnavailable
	case fault.Is(err, fault.Unauthenticated) || fault.Is(err, fault.Forbidden):
		return exitDenied
	}
	return exitFailed
}

// completeFlag has the shell offer a flag's values.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// interruptible returns a context that the first signal ends. A second signal
// ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// say writes a line for the user, to a stream whose failure nobody could be told of.
func say(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }

func printError(w io.Writer, err error) { say(w, "Error: %s", printableLines(err.Error())) }

// group returns a command that only holds others. Cobra would answer a misspelt
// one with the help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
