package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/server"
)

const (
	urlEnv = "ICEBLINK_URL"
	caEnv  = "ICEBLINK_CA_CERT"
)

// clientFlags say how to reach a server.
type clientFlags struct{ url, data, ca string }

func (f *clientFlags) register(cmd *cobra.Command) {
	defaults := server.DefaultConfig()
	cmd.Flags().StringVar(&f.url, "url", "", "the server's `URL` (default $"+urlEnv+", or http://"+defaults.HTTP+")")
	cmd.Flags().StringVar(&f.data, "data", defaults.DataDir, "the server's data `directory`, for its token when $"+auth.TokenEnv+" is not set")
	cmd.Flags().StringVar(&f.ca, "ca-cert", "", "a PEM `file` of the certificates to trust (default $"+caEnv+", or the system's)")
}

func (f *clientFlags) connect(cmd *cobra.Command) (*client.Client, error) {
	address := cmp.Or(f.url, os.Getenv(urlEnv), "http://"+server.DefaultConfig().HTTP)
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, fault.Errorf(fault.InvalidInput, "%q is not a URL such as http://%s", address, server.DefaultConfig().HTTP)
	}
	// A local server's token goes to another host only if the user points at it.
	local := target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback()
	if !local && os.Getenv(auth.TokenEnv) == "" && !cmd.Flag("data").Changed {
		return nil, fault.Errorf(fault.Unauthenticated, "set %s to the token of %s", auth.TokenEnv, target.Host)
	}
	token, err := auth.ReadToken(f.data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(fault.Unauthenticated, "there is no token in %s: start a server here with 'iceblink serve', "+
			"name its directory with --data, or set %s", auth.TokenPath(f.data), auth.TokenEnv)
	}
	if err != nil {
		return nil, err
	}
	trust, err := readTrust(cmp.Or(f.ca, os.Getenv(caEnv)))
	return client.NewTLS(address, token, trust), err
}

// readTrust returns nil, for the system's certificates, if no file is named.
func readTrust(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	if !trust.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fault.Errorf(fault.InvalidInput, "%s holds no certificate in PEM form", path)
	}
	return trust, nil
}

// session runs statements and prints their results.
type session struct {
	client      *client.Client
	request     client.Request
	format      outputFormat
	out, status io.Writer
}

// withSession gives a command the flags that reach a server, and runs it connected.
func withSession(cmd *cobra.Command, run func(ctx context.Context, s *session, args []string) error) (*cobra.Command, *session) {
	var flags clientFlags
	s := &session{format: "table"}
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.client, err = flags.connect(cmd); err != nil {
			return err
		}
		defer s.client.Close()
		s.out, s.status = cmd.OutOrStdout(), cmd.ErrOrStderr()
		return run(cmd.Context(), s, args)
	}
	return cmd, s
}
