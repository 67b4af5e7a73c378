package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/load"
)

func changedFlags(flags *pflag.FlagSet) url.Values {
	values := url.Values{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values[flag.Name] = list.GetSlice()
		} else if flag.Changed {
			values.Set(flag.Name, flag.Value.String())
		}
	})
	return values
}

func loadCommand() *cobra.Command {
	options := load.Flags()
	cmd, _ := withSession(&cobra.Command{
		Use: "load NS.TABLE FILE...", Short: "Create or append to a table from Parquet, CSV or JSON Lines, all or nothing", Args: cobra.MinimumNArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		ctx, stop := interruptible(ctx)
		defer stop()
		bar := newProgress(s.status)
		loaded, err := s.client.Load(ctx, client.Upload{Table: args[0], Paths: args[1:], Options: changedFlags(options), Progress: bar.update})
		if bar.finish(); err == nil {
			printLoaded(s, args[0], loaded)
		}
		return err
	})
	cmd.Flags().AddFlagSet(options)
	return cmd
}

func printLoaded(s *session, table string, loaded *client.Loaded) {
	for _, note := range loaded.Notes {
		say(s.status, "Note: %s", printable(note))
	}
	if loaded.Created {
		columns := make([]string, len(loaded.Columns))
		for i, column := range loaded.Columns {
			columns[i] = column.Name + " " + column.Type
		}
		say(s.out, "Created %s (%s)", printable(table), printable(strings.Join(columns, ", ")))
	}
	say(s.out, "Loaded %s %s into %s", humanize.Comma(loaded.Rows), english.PluralWord(int(loaded.Rows), "row", ""), printable(table))
}

// progress shows an upload: on one line of a terminal, or else now and then.
type progress struct {
	mu       sync.Mutex
	out      io.Writer // nil once finished
	inPlace  bool
	interval time.Duration
	shown    time.Time
}

const clearLine = "\r\x1b[K"

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, interval: 2 * time.Second, shown: time.Now()}
	if _, p.inPlace = terminal(out); p.inPlace {
		p.interval = 100 * time.Millisecond
	}
	return p
}

func (p *progress) update(sent, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out == nil || (time.Since(p.shown) < p.interval && (!p.inPlace || sent < total)) {
		return
	}
	p.shown = time.Now()
	line := fmt.Sprintf("Sent %s of %s", humanize.Bytes(uint64(sent)), humanize.Bytes(uint64(total)))
	if sent == total {
		line += "; storing the rows"
	}
	if p.inPlace {
		_, _ = io.WriteString(p.out, clearLine+line)
	} else {
		say(p.out, "%s", line)
	}
}

func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inPlace {
		_, _ = io.WriteString(p.out, clearLine)
	}
	p.out = nil
}
