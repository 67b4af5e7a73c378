package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/server"
)

// serverFlags override the config file.
type serverFlags struct {
	config, data, http, flight string
	relocate                   []string
	tls                        server.TLS
	insecure, takeOver         bool
}

func (f *serverFlags) register(cmd *cobra.Command) {
	defaults, flags := server.DefaultConfig(), cmd.Flags()
	flags.StringVar(&f.config, "config", "", "a YAML `file` of settings and catalogs")
	flags.StringVar(&f.data, "data", defaults.DataDir, "the `directory` for state, the embedded catalog and its warehouse")
	flags.StringVar(&f.http, "http", defaults.HTTP, "the `address` of the REST API")
	flags.StringVar(&f.flight, "flight", "", "the `address` of Arrow Flight SQL, or off (default "+server.DefaultFlight+" if that is free)")
	flags.StringVar(&f.tls.Cert, "tls-cert", "", "serve both with the certificate chain in this PEM `file`")
	flags.StringVar(&f.tls.Key, "tls-key", "", "the PEM `file` of the certificate's key")
	flags.BoolVar(&f.insecure, "insecure", false, "allow addresses beyond loopback without TLS")
	flags.BoolVar(&f.takeOver, "take-over", false, "this data directory is a copy whose original is gone for good: take over its tables")
	flags.StringArrayVar(&f.relocate, "relocate", nil, "read locations that start with OLD from NEW (`OLD=NEW`; repeats)")
}

func (f *serverFlags) resolve(cmd *cobra.Command) (cfg server.Config, err error) {
	cfg = server.DefaultConfig()
	if f.config != "" {
		if cfg, err = server.ReadConfig(f.config); err != nil {
			return cfg, err
		}
	}
	for name, setting := range map[string]*string{
		"data": &cfg.DataDir, "http": &cfg.HTTP, "flight": &cfg.Flight, "tls-cert": &cfg.TLS.Cert, "tls-key": &cfg.TLS.Key,
	} {
		if flag := cmd.Flag(name); flag.Changed {
			*setting = flag.Value.String()
		}
	}
	if cmd.Flag("insecure").Changed {
		cfg.Insecure = f.insecure
	}
	cfg.State.TakeOver = f.takeOver
	cfg.Lake.Relocate = append(f.relocate, cfg.Lake.Relocate...)
	return cfg, nil
}

// serve starts a server, calls started, and goes on until a signal.
func serve(cmd *cobra.Command, cfg server.Config, started func(context.Context, *server.Server) error) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.LogLevel}))
	s, err := server.Start(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := started(ctx, s); err != nil {
		return err
	}
	return s.Wait(ctx)
}

func announce(cmd *cobra.Command, cfg server.Config, s *server.Server) {
	say(cmd.OutOrStdout(), "Open the console at %s (this link signs you in once).", s.SignInLink())
	token := auth.TokenPath(cfg.DataDir)
	if os.Getenv(auth.TokenEnv) != "" {
		token = "$" + auth.TokenEnv
	}
	addresses := s.URL()
	if s.FlightURL() != "" {
		addresses += " and " + s.FlightURL() + " (Flight SQL)"
	}
	say(cmd.OutOrStdout(), "Serving on %s, with the token in %s. Ctrl-C stops it.", addresses, token)
}

func serveCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := flags.resolve(cmd)
			if err != nil {
				return err
			}
			return serve(cmd, cfg, func(_ context.Context, s *server.Server) error {
				announce(cmd, cfg, s)
				return nil
			})
		},
	}
	flags.register(cmd)
	return cmd
}
