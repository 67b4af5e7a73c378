package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

// session runs statements and prints their results.
type session struct {
	client      *client.Client
	request     client.Request
	format      string
	out, status io.Writer
}

func sqlCommand() *cobra.Command {
	var flags clientFlags
	s := &session{}
	cmd := &cobra.Command{
		Use:   "sql [STATEMENT]",
		Short: "Run SQL: the argument, or else standard input, or else a shell",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if printers[s.format] == nil {
				return fault.Errorf(fault.InvalidInput, "unknown format %q: use table, csv or json", s.format)
			}
			if s.client, err = flags.connect(cmd); err != nil {
				return err
			}
			defer s.client.Close()
			s.out, s.status = cmd.OutOrStdout(), cmd.ErrOrStderr()
			if len(args) == 1 {
				return s.script(cmd.Context(), args[0])
			}
			if file, ok := terminal(cmd.InOrStdin()); ok {
				return s.shell(cmd.Context(), file)
			}
			script, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return fmt.Errorf("read standard input: %w", err)
			}
			return s.script(cmd.Context(), strings.TrimPrefix(string(script), "\ufeff"))
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&s.format, "format", "table", "table, csv, or json (an object on each line)")
	cmd.Flags().BoolVar(&s.request.NoReflections, "no-reflections", false, "read only the base tables")
	cmd.Flags().BoolVar(&s.request.NoCache, "no-cache", false, "bypass the result cache")
	cmd.Flags().StringVar(&s.request.MaxStaleness, "max-staleness", "", "accept answers of this `age`, such as 30s")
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
		err := s.statement(ctx, statement)
		switch {
		case err != nil && ctx.Err() != nil:
			return fault.Errorf(fault.Cancelled, "interrupted")
		case err != nil && len(statements) > 1:
			return fmt.Errorf("statement %d: %w", i+1, err)
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *session) statement(ctx context.Context, sql string) error {
	s.request.SQL = sql
	body, err := s.client.Send(ctx, s.request)
	if err != nil {
		return err
	}
	defer body.Close()
	printer, rows := printers[s.format](s.out), 0
	reply, err := client.Decode(body, func(reply *client.Reply, row []client.Cell) error {
		rows++
		return printer.row(reply.Columns, row)
	})
	if err != nil {
		return err
	}
	if err := printer.end(reply.Columns); err != nil {
		return err
	}
	say(s.status, "%s", summary(reply, rows))
	return nil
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
	return text
}
