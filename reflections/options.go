package reflections

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/units"
)

// Trigger is what makes a reflection refresh by itself.
type Trigger string

// The triggers.
const (
	OnChange Trigger = "on change"
	Every    Trigger = "every"
	Cron     Trigger = "cron"
	Lag      Trigger = "lag"
	Manual   Trigger = "manual"
)

// Policy says when a reflection is refreshed.
type Policy struct {
	Trigger Trigger
	// Period is the interval of Every, or the target of Lag.
	Period   time.Duration
	Schedule cron.Schedule
}

// Options are the parsed settings of a reflection.
type Options struct {
	Policy       Policy
	MaxStaleness time.Duration
	// DeltaJoins keeps a refresh incremental when several sources changed.
	DeltaJoins bool
	// Engine computes full builds and appends.
	Engine engine.Name
	// KeepKey, if set, is the time key whose values older than KeepFor are dropped.
	KeepKey             string
	KeepFor             time.Duration
	PartitionBy, SortBy []string
	// Publish, if set, is the name of the table that gets the finished rows.
	Publish []string
}

// option parses one setting, and reports whether the value was good.
type option struct {
	example string
	parse   func(o *Options, value string) bool
}

var options = map[string]option{
	"refresh": {"'on change', 'every 5m', 'cron 0 8 * * *', 'lag 1m' or 'manual'", parsePolicy},
	"max_staleness": {"'30s'", func(o *Options, value string) bool {
		return parseDuration(&o.MaxStaleness, value, 0)
	}},
	"multi_table": {"'full' or 'incremental'", func(o *Options, value string) bool {
		o.DeltaJoins = strings.EqualFold(value, "incremental")
		return o.DeltaJoins || strings.EqualFold(value, "full")
	}},
	"engine": {"'auto', 'duckdb' or 'trino'", func(o *Options, value string) (ok bool) {
		o.Engine, ok = engine.ParseName(value)
		return ok
	}},
	"keep": {"'day 30d', naming a time key", func(o *Options, value string) bool {
		split := strings.LastIndexByte(value, ' ')
		o.KeepKey = strings.Trim(value[:max(split, 0)], ` "`)
		return value == "" || o.KeepKey != "" && parseDuration(&o.KeepFor, value[split+1:], time.Second)
	}},
	"publish": {"'reports.failed_logins', naming a table to create", func(o *Options, value string) bool {
		o.Publish = splitName(value)
		return value == "" || len(o.Publish) > 1
	}},
	"partition_by": {"'day(ts), region'", func(o *Options, value string) bool {
		o.PartitionBy = plan.SplitList(value)
		return !slices.Contains(o.PartitionBy, "")
	}},
	"sort_by": {"'user_name, ts DESC'", func(o *Options, value string) bool {
		o.SortBy = plan.SplitList(value)
		return !slices.Contains(o.SortBy, "")
	}},
}

// ParseOptions reads settings by their lower-case names.
func ParseOptions(settings map[string]string) (Options, error) {
	parsed := Options{Policy: Policy{Trigger: OnChange}}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		option, known := options[name]
		if !known {
			return Options{}, fault.Errorf(fault.InvalidQuery, "there is no option %q; the options are %s",
				name, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		}
		if !option.parse(&parsed, strings.TrimSpace(settings[name])) {
			return Options{}, fault.Errorf(fault.InvalidQuery, "%s cannot be %q; write it like %s", name, settings[name], option.example)
		}
	}
	return parsed, nil
}

func parseDuration(into *time.Duration, text string, least time.Duration) bool {
	d, err := units.ParseDuration(strings.ToLower(text))
	*into = d
	return err == nil && d >= least
}

func parsePolicy(o *Options, value string) bool {
	word, rest, _ := strings.Cut(strings.Join(strings.Fields(value), " "), " ")
	switch o.Policy.Trigger = Trigger(strings.ToLower(word)); o.Policy.Trigger {
	case "on":
		o.Policy.Trigger = OnChange
		return strings.EqualFold(rest, "change")
	case Every, Lag:
		return parseDuration(&o.Policy.Period, rest, 100*time.Millisecond)
	case Cron:
		if !strings.Contains(rest, "TZ=") {
			rest = "CRON_TZ=UTC " + rest
		}
		if !strings.Contains(rest, " ") {
			return false
		}
		schedule, err := cron.ParseStandard(rest)
		o.Policy.Schedule = schedule
		return err == nil && !schedule.Next(time.Now()).IsZero()
	}
	return o.Policy.Trigger == Manual && rest == ""
}

// splitName returns the parts of a dotted name, or nil if it is not one.
func splitName(name string) (parts []string) {
	text, err := syntax.Lex(name)
	if err != nil || len(text.Tokens)%2 == 0 {
		return nil
	}
	for i, token := range text.Tokens {
		if i%2 == 0 && token.IsName() {
			parts = append(parts, token.Value())
		} else if i%2 == 0 || !token.Is(".") {
			return nil
		}
	}
	return parts
}

// defaults has the options whose default is not the empty string.
var defaults = map[string]string{"refresh": string(OnChange), "max_staleness": "0s", "multi_table": "full", "engine": "auto"}

// ChangedSettings returns what to set so that old comes to mean wanted.
func ChangedSettings(old, wanted map[string]string) map[string]string {
	changed := map[string]string{}
	for name := range options {
		if value := cmp.Or(wanted[name], defaults[name]); value != cmp.Or(old[name], defaults[name]) {
			changed[name] = value
		}
	}
	return changed
}

// SettingList spells settings as (name = 'value', ...).
func SettingList(settings map[string]string) string {
	setting := func(name string) string { return name + " = " + plan.QuoteText(settings[name]) }
	return "(" + plan.JoinEach(slices.Sorted(maps.Keys(settings)), ", ", setting) + ")"
}

// WithClause spells settings as they follow a name in CREATE, or is "" for none.
func WithClause(settings map[string]string) string {
	if len(settings) == 0 {
		return ""
	}
	return " WITH " + SettingList(settings)
}
