package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/iceblink/iceblink/internal/fault"
)

// listen opens an address until the server stops. flag is the one that sets it.
func (s *Server) listen(ctx context.Context, address, flag string) (net.Listener, error) {
	if address == "" {
		// To the system, no address means every interface.
		return nil, fault.Errorf(fault.InvalidInput, "the address for %s is empty", flag)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "%w; give %s an address such as 127.0.0.1:8470", err, flag)
	}
	if err := s.checkExposure(resolved, flag); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	s.stops = append(s.stops, func() error {
		_ = listener.Close() // Once it has been served, it is closed already.
		return nil
	})
	return listener, nil
}

// checkExposure refuses plain text beyond loopback, unless it was asked for.
func (s *Server) checkExposure(address *net.TCPAddr, flag string) error {
	switch {
	case address.IP.IsLoopback() || s.tls != nil:
	case s.cfg.Insecure:
		s.log.Warn("listening beyond loopback without TLS: tokens and data travel in the clear", "address", address)
	default:
		return fault.Errorf(fault.InvalidInput, "%s %s is beyond loopback, where tokens and data would travel in the clear; "+
			"add --tls-cert and --tls-key, or --insecure if something else protects the traffic", flag, address)
	}
	return nil
}

// reachable returns an address at which a client on this machine finds a
// listener. No browser opens one that stands for every interface.
func reachable(listening net.Addr) string {
	address := *listening.(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

// TLS names the PEM files of a certificate chain and its key.
type TLS struct {
	Cert string `koanf:"cert"`
	Key  string `koanf:"key"`
}

// certificateAge is how soon a renewed certificate is served.
const certificateAge = time.Minute

// config returns nil if no files are named.
func (t TLS) config(log *slog.Logger) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	} else if t.Cert == "" || t.Key == "" {
		return nil, fault.Errorf(fault.InvalidInput, "TLS needs both --tls-cert and --tls-key")
	}
	current, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "read the TLS certificate: %w", err)
	}
	var mu sync.Mutex
	read := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > certificateAge {
			read = time.Now()
			if renewed, err := tls.LoadX509KeyPair(t.Cert, t.Key); err == nil {
				current = renewed
			} else {
				log.Warn("cannot read the TLS certificate again, so the last one stays", "error", err)
			}
		}
		return new(current), nil
	}}, nil
}
