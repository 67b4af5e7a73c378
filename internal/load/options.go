package load

import (
	"net/url"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settle what the files leave open. They apply to every file of a load.
type Options struct {
	// Format is parquet, csv or jsonl. By default a file's name gives it.
	Format string
	// Encoding names the text encoding of files with no byte-order mark.
	Encoding string
	// Delimiter separates CSV fields. By default the header shows it.
	Delimiter string
	// Skip is the number of lines above a CSV header.
	Skip int
	// Header says whether CSV starts with names. If nil, it must seem to.
	Header *bool
	// DateFormat is a strptime format for dates and timestamps.
	DateFormat string
	// DecimalComma reads 1.234,5 as a number.
	DecimalComma bool
	// Null is text that stands for NULL, besides an empty field.
	Null []string
	// Types gives columns their SQL types, and allows rounding to them.
	Types map[string]string
	// IgnoreUnknown leaves out columns that an existing table lacks.
	IgnoreUnknown bool
}

// Flags describes the options, which are also the parameters of the load endpoint.
func Flags() *pflag.FlagSet { return new(Options).flags() }

func (o *Options) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("load", pflag.ContinueOnError)
	flags.StringVar(&o.Format, "format", "", "parquet, csv or jsonl (default: by each file's name)")
	flags.StringVar(&o.Encoding, "encoding", "", "the text encoding, such as windows-1252 (default: UTF-8, or by byte-order mark)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the CSV separator (default: the comma, semicolon, tab or bar in the header)")
	flags.IntVar(&o.Skip, "skip", 0, "pass over this many lines above the CSV header")
	o.Header = flags.Bool("header", true, "the first CSV line has the column names")
	flags.StringVar(&o.DateFormat, "date-format", "", "the strptime `layout` of dates, such as %d/%m/%Y")
	flags.BoolVar(&o.DecimalComma, "decimal-comma", false, "read 1.234,5 as a number")
	flags.StringArrayVar(&o.Null, "null", nil, "`text` that means NULL (repeats)")
	flags.StringArray("type", nil, "give a column its type, and allow rounding to it (`COLUMN=TYPE`; repeats)")
	flags.BoolVar(&o.IgnoreUnknown, "ignore-unknown", false, "leave out columns that the table lacks")
	return flags
}

// ParseOptions reads the values of Flags, by name.
func ParseOptions(params url.Values) (Options, error) {
	o := Options{Types: map[string]string{}}
	flags := o.flags()
	for name, values := range params {
		for _, value := range values {
			if err := flags.Set(name, value); err != nil {
				return o, invalid("the option %q: %w", name, err)
			}
		}
	}
	if !flags.Changed("header") {
		o.Header = nil
	}
	for _, value := range params["type"] {
		i := strings.LastIndexByte(value, '=')
		if i < 1 {
			return o, invalid(`the option "type": %q is not COLUMN=TYPE`, value)
		}
		o.Types[value[:i]] = value[i+1:]
	}
	return o, nil
}

func (o *Options) validate() error {
	if o.Delimiter == `\t` || o.Delimiter == "tab" {
		o.Delimiter = "\t"
	}
	switch {
	case o.Format != "" && formats[o.Format] == nil:
		return invalid("unknown format %q: use parquet, csv or jsonl", o.Format)
	case len(o.Delimiter) > 1 || strings.ContainsAny(o.Delimiter, "\" \r\n\x00"):
		return invalid("the delimiter %q must be one ASCII character other than a quote, a space or a line end", o.Delimiter)
	case o.Skip < 0:
		return invalid("cannot skip %d lines", o.Skip)
	}
	_, err := o.encoding()
	return err
}

// encoding leaves UTF-8 alone, so that bad bytes are refused and not replaced.
func (o *Options) encoding() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return encoding.Nop, nil
	}
	enc, err := htmlindex.Get(o.Encoding)
	if err != nil {
		return nil, invalid("unknown encoding %q", o.Encoding)
	}
	if name, _ := htmlindex.Name(enc); name == "utf-8" {
		return encoding.Nop, nil
	}
	return enc, nil
}
