package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

func sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "sql [STATEMENT]",
		Short:             "Run SQL: the argument, or else standard input, or else a shell",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	_, s := withSession(cmd, func(ctx context.Context, s *session, args []string) error {
		if len(args) == 1 {
			return s.script(ctx, args[0])
		}
		_, typed := terminal(cmd.InOrStdin())
		if _, shown := terminal(s.out); typed && shown {
			return s.shell(ctx)
		} else if typed {
			say(s.status, "Type the statements, and then Ctrl-D.")
		}
		script, err := client.ReadScript(cmd.InOrStdin(), "standard input")
		if err != nil {
			return err
		}
		return s.script(ctx, script)
	})
	s.format.register(cmd)
	cmd.Flags().BoolVar(&s.request.NoReflections, "no-reflections", false, "read only the base tables")
	cmd.Flags().BoolVar(&s.request.NoCache, "no-cache", false, "bypass the result cache")
	cmd.Flags().StringVar(&s.request.MaxStaleness, "max-staleness", "", "accept answers of this `age`, such as 30s")
	cmd.Flags().StringVar(&s.request.TimeZone, "time-zone", "", "the `zone` that queries run in, such as Europe/Paris (default UTC)")
	return cmd
}

// terminal returns the file behind a stream, if that is a terminal.
func terminal(stream any) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

// script runs statements until one fails or a signal comes.
func (s *session) script(ctx context.Context, script string) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	statements, err := client.Split(script)
	if err != nil {
		return err
	}
	for i, statement := range statements {
		reply, rows, err := s.print(ctx, statement)
		switch {
		case err != nil && ctx.Err() != nil:
			return fault.Errorf(fault.Cancelled, "interrupted")
		case err != nil && len(statements) > 1:
			return fmt.Errorf("statement %d: %w", i+1, err)
		case err != nil:
			return err
		}
		say(s.status, "%s", summary(reply, rows))
	}
	return nil
}

// print runs a statement, and writes its rows as they come.
func (s *session) print(ctx context.Context, sql string, params ...any) (_ *client.Reply, rows int, err error) {
	request := s.request
	request.SQL, request.Params = sql, params
	body, err := s.client.Send(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	printer := printers[s.format](s.out)
	reply, err := client.Decode(body, func(reply *client.Reply, row []client.Cell) error {
		rows++
		return printer.row(reply.Columns, row)
	})
	if err != nil {
		return nil, 0, err
	}
	return reply, rows, printer.end(reply.Columns)
}

func summary(reply *client.Reply, rows int) string {
	text := fmt.Sprintf("%s in %.1f ms", english.Plural(rows, "row", ""), reply.ElapsedMS)
	how := reply.Acceleration
	if len(how.Reflections) > 0 {
		text += ", accelerated by " + printable(strings.Join(how.Reflections, ", "))
	}
	if how.Cached {
		text += ", from the result cache"
	}
	if how.StalenessMS > 0 {
		text += fmt.Sprintf(", up to %.1f s old", how.StalenessMS/1000)
	}
	if reply.Notice != "" {
		text += "\n" + printableLines(reply.Notice)
	}
	return text
}
