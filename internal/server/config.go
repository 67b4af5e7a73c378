package server

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"

	"github.com/iceblink/iceblink/api/flight"
	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine/trino"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/units"
	"github.com/iceblink/iceblink/scheduler"
)

// Config is everything that a server can be told.
type Config struct {
	// DataDir holds the token, the state, the embedded catalog and its warehouse.
	DataDir string `koanf:"data"`
	HTTP    string `koanf:"http"`
	// Flight is an address, NoFlight, or "" for DefaultFlight.
	Flight string `koanf:"flight"`
	// TLS serves both listeners. Without it they stay on loopback, unless Insecure is set.
	TLS      TLS        `koanf:"tls"`
	Insecure bool       `koanf:"insecure"`
	LogLevel slog.Level `koanf:"log_level"`
	// MemoryLimit and Threads bound the engine. Zero leaves the choice to it.
	MemoryLimit units.Size `koanf:"memory_limit"`
	Threads     int        `koanf:"threads"`
	// HotSize bounds the reflections and small tables kept in memory.
	HotSize units.Size `koanf:"hot_size"`
	// MaxLoadSize bounds the decompressed files of one load.
	MaxLoadSize units.Size `koanf:"max_load_size"`

	Limits    query.Limits     `koanf:",squash"`
	Lake      catalog.Config   `koanf:",squash"`
	Scheduler scheduler.Config `koanf:"scheduler"`
	Trino     trino.Config     `koanf:"trino"`
	State     store.Config     `koanf:"state"`

	// Token is the admin token. If empty, it comes from the environment or the
	// data directory. A config file cannot hold it.
	Token string `koanf:"-"`
	// FlightLimits is flight.DefaultLimits if zero.
	FlightLimits flight.Limits `koanf:"-"`
}

// DefaultConfig returns the settings of a server that is told nothing.
func DefaultConfig() Config {
	return Config{
		DataDir:     "iceblink-data",
		HTTP:        "127.0.0.1:8470",
		HotSize:     planner.DefaultHotBytes,
		MaxLoadSize: 64 * humanize.GiByte,
		Limits:      query.DefaultLimits,
	}
}

// ReadConfig returns the defaults, overridden by the YAML file at path.
func ReadConfig(path string) (Config, error) {
	cfg := DefaultConfig()
	content, err := os.ReadFile(path)
	if err != nil {
		return cfg, fault.Errorf(fault.InvalidInput, "read the config: %w", err)
	}
	// Iceberg's property names have dots, so a dot cannot separate keys.
	k := koanf.New("\x00")
	if err = k.Load(rawbytes.Provider(content), yaml.Parser()); err == nil {
		err = k.UnmarshalWithConf("", &cfg, koanf.UnmarshalConf{DecoderConfig: &mapstructure.DecoderConfig{
			ErrorUnused: true,
			DecodeHook: mapstructure.ComposeDecodeHookFunc(
				scalarsAsText, durations, notNegative, mapstructure.TextUnmarshallerHookFunc()),
		}})
	}
	if err != nil {
		return cfg, fault.Errorf(fault.InvalidInput, "read the config %s: %w", path, err)
	}
	return cfg, nil
}

// durations reads them as statements and requests do, with days and weeks.
func durations(from, to reflect.Type, value any) (any, error) {
	if from.Kind() == reflect.String && to == reflect.TypeFor[time.Duration]() {
		return units.ParseDuration(reflect.ValueOf(value).String())
	}
	return value, nil
}

// notNegative refuses what no count in the file can mean.
func notNegative(_, to reflect.Type, value any) (any, error) {
	if v := reflect.ValueOf(value); (to.Kind() == reflect.Int || to.Kind() == reflect.Int64) && (v.CanInt() && v.Int() < 0 || v.CanFloat() && v.Float() < 0) {
		return nil, errors.New("cannot be negative")
	}
	return value, nil
}

// scalarsAsText lets a property be true or 443 without quotes, and has sizes and
// durations go through their parsers, so that a bare 30 is not 30 nanoseconds.
func scalarsAsText(from, to reflect.Type, value any) (any, error) {
	if (from.Kind() == reflect.Bool || from.Kind() == reflect.Int) && (to.Kind() == reflect.String || to.Kind() == reflect.Int64) {
		return fmt.Sprint(value), nil
	}
	return value, nil
}
