package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/peterh/liner"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
)

const (
	prompt       = "iceblink> "
	continuation = "     ...> "
	historyEnv   = "ICEBLINK_HISTORY"
)

const shellHelp = `End a statement with a semicolon. Ctrl-C cancels one, Ctrl-R searches the history, and Tab completes a table's name.
  \d [TABLE]             list the tables and views, or the columns of one
  \r                     list the reflections
  \format table|csv|raw-csv|json
  \reflections on|off    use reflections, or read only base tables
  \q                     leave, as Ctrl-D does`

// shell reads statements from the terminal until the user leaves.
func (s *session) shell(ctx context.Context) error {
	// A wrong address or token is better told now than after the first statement.
	if _, err := s.client.Run(ctx, "SELECT 1"); err != nil {
		return err
	}
	say(s.status, `End a statement with a semicolon. \? shows help, and Ctrl-D leaves.`)
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, at int) (string, []string, string) { return s.complete(ctx, line, at) })
	remember := openHistory(editor, s.status)

	for input := ""; ; {
		shown := prompt
		if input != "" {
			shown = continuation
		}
		line, err := editor.Prompt(shown)
		switch word := strings.Trim(line, " ;"); {
		case errors.Is(err, io.EOF) && input == "":
			say(s.status, "")
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, liner.ErrPromptAborted):
			input = ""
			continue
		case err != nil:
			return fmt.Errorf("read the terminal: %w", err)
		case input == "" && (word == `\q` || strings.EqualFold(word, "exit") || strings.EqualFold(word, "quit")):
			return nil
		case input == "" && (strings.HasPrefix(word, `\`) || strings.EqualFold(word, "help")):
			remember(word)
			err = s.shortcut(ctx, word)
		default:
			if input += line + "\n"; !client.Complete(input) {
				continue
			}
			remember(client.OneLine(input))
			input, err = "", s.script(ctx, input)
		}
		if err != nil {
			printError(s.status, err)
		}
	}
}

func (s *session) shortcut(ctx context.Context, line string) error {
	name, argument, _ := strings.Cut(line, " ")
	switch argument = strings.TrimSpace(argument); {
	case name == `\?` || name == `\h` || strings.EqualFold(name, "help"):
		say(s.status, "%s", shellHelp)
	case name == `\d` && argument == "":
		return s.script(ctx, "SHOW TABLES")
	case name == `\d`:
		return s.script(ctx, "SELECT column_name, column_type FROM (DESCRIBE FROM "+argument+")")
	case name == `\r`:
		return s.script(ctx, "SHOW REFLECTIONS")
	case name == `\format`:
		return s.format.Set(argument)
	case name == `\reflections` && (argument == "on" || argument == "off"):
		s.request.NoReflections = argument == "off"
	default:
		return fault.Errorf(fault.InvalidInput, `%s is not a shortcut; \? lists them`, line)
	}
	return nil
}

// tablePrefix matches the start of a table's name at the end of a line.
var tablePrefix = regexp.MustCompile(`(?i)(?:\b(?:from|join|into|table|describe|summarize)|\\d) +([\w.]+)$`)

// complete offers table names. Anywhere else Tab is a space, as in pasted text.
func (s *session) complete(ctx context.Context, line string, at int) (head string, choices []string, tail string) {
	head, tail = string([]rune(line)[:at]), string([]rune(line)[at:])
	if match := tablePrefix.FindStringSubmatch(head); match != nil {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		names := s.client.Names(ctx, "SHOW TABLES", match[1])
		if len(names) > 0 && !strings.EqualFold(names[0], match[1]) {
			return strings.TrimSuffix(head, match[1]), names, tail
		}
	}
	return head, []string{" "}, tail
}

// openHistory loads the history, and returns what adds a line to it. Lines are
// appended as they come, so several shells can share the file.
func openHistory(editor *liner.State, status io.Writer) (remember func(string)) {
	path := os.Getenv(historyEnv)
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".iceblink_history")
	}
	saved, _ := os.ReadFile(path) // Without a file, the history starts empty.
	for line := range bytes.Lines(saved) {
		editor.AppendHistory(printable(strings.TrimSpace(string(line))))
	}
	return func(line string) {
		if line == "" {
			return
		}
		if editor.AppendHistory(line); path == "" {
			return
		}
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err == nil {
			_, err = file.WriteString(line + "\n")
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			say(status, "Note: the history is not saved: %v", err)
			path = ""
		}
	}
}
