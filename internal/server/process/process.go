package process

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/iceblink/iceblink/api/auth"
	"github.com/iceblink/iceblink/internal/client"
)

// Server is a running server, on ports that the system chose.
type Server struct {
	*client.Client
	URL, Token string
	cmd        *exec.Cmd
}

var announced = regexp.MustCompile(`http://[0-9.:]+`)

// Start serves a data directory with a config file's text, until Kill or the end of ctx.
func Start(ctx context.Context, dataDir, config string, log io.Writer) (*Server, error) {
	program, err := os.Executable()
	configFile := filepath.Join(dataDir, "config.yaml")
	if err = errors.Join(err, os.WriteFile(configFile, []byte(config), 0o600)); err != nil {
		return nil, err
	}
	s := &Server{Token: rand.Text()}
	s.cmd = exec.CommandContext(ctx, program, "serve", "--data", dataDir, "--config", configFile, "--http", "127.0.0.1:0", "--flight", "127.0.0.1:0")
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), auth.TokenEnv+"="+s.Token), log
	output, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a server: %w", err)
	}
	for lines := bufio.NewScanner(output); s.URL == "" && lines.Scan(); {
		s.URL = announced.FindString(lines.Text())
	}
	if s.URL == "" {
		return nil, errors.Join(errors.New("the server stopped before it served"), s.cmd.Wait())
	}
	s.Client = client.New(s.URL, s.Token)
	return s, nil
}

// Process is for signalling the server, or limiting it.
func (s *Server) Process() *os.Process { return s.cmd.Process }

// Wait returns once the server has stopped, with an error unless it did so cleanly.
func (s *Server) Wait() error { return s.cmd.Wait() }

// Kill ends the process without warning, and waits until it is gone.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // It may have died already.
	_ = s.cmd.Wait()         // Being killed counts as an error.
	s.Close()
}
