package server

import (
	"crypto/tls"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Nothing is bound here, so a broken check opens no port.
func TestPlainTextStaysOnLoopback(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	plain, insecure, secure := &Server{log: log}, &Server{log: log, cfg: Config{Insecure: true}}, &Server{log: log, tls: new(tls.Config)}
	for _, ip := range []net.IP{nil, net.IPv4zero, net.IPv6unspecified, net.IPv4(192, 0, 2, 1)} {
		address := &net.TCPAddr{IP: ip, Port: 8470}
		assert.ErrorContains(t, plain.checkExposure(address, "--http"), "--insecure", address)
		assert.NoError(t, insecure.checkExposure(address, "--http"))
		assert.NoError(t, secure.checkExposure(address, "--http"))
	}
	for _, ip := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback} {
		assert.NoError(t, plain.checkExposure(&net.TCPAddr{IP: ip}, "--http"))
	}
}

func TestPrintedAddressesCanBeOpened(t *testing.T) {
	for ip, want := range map[string]string{"::": "127.0.0.1:1", "0.0.0.0": "127.0.0.1:1", "::1": "[::1]:1", "192.0.2.1": "192.0.2.1:1"} {
		assert.Equal(t, want, reachable(&net.TCPAddr{IP: net.ParseIP(ip), Port: 1}))
	}
}
