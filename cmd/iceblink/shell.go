package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/iceblink/iceblink/internal/client"
)

const (
	prompt       = "iceblink> "
	continuation = "     ...> "
)

// shell reads statements from a terminal until the user leaves.
func (s *session) shell(ctx context.Context, in *os.File) error {
	say(s.status, "End a statement with a semicolon. Ctrl-C cancels one; Ctrl-D or \\q leaves.")
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, s.status}, prompt)
	var input string
	for {
		line, err := readLine(editor, int(in.Fd()))
		switch {
		case errors.Is(err, io.EOF) && input != "":
			say(s.status, "")
			input = ""
		case errors.Is(err, io.EOF):
			say(s.status, "")
			return nil
		case err != nil:
			return fmt.Errorf("read the terminal: %w", err)
		case input == "" && slices.Contains([]string{`\q`, "exit", "quit"}, strings.Trim(line, " ;")):
			return nil
		default:
			input += line + "\n"
		}
		if !client.Complete(input) {
			editor.SetPrompt(continuation)
			continue
		}
		if err := s.script(ctx, input); err != nil {
			printError(s.status, err)
		}
		input = ""
		editor.SetPrompt(prompt)
	}
}

// readLine has the terminal raw only while it edits, so that Ctrl-C is a signal
// again while a statement runs.
func readLine(editor *term.Terminal, fd int) (string, error) {
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // A terminal that is gone needs no restoring.
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		if err := editor.SetSize(width, height); err != nil {
			return "", err
		}
	}
	return editor.ReadLine()
}
