package bench

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"testing"

	"github.com/iceblink/iceblink/internal/server"
)

// TestMain stands in for "iceblink serve --data DIR", which a suite starts this program as.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	cfg := server.DefaultConfig()
	cfg.DataDir, cfg.HTTP, cfg.Flight = os.Args[3], "127.0.0.1:0", "127.0.0.1:0"
	s, err := server.Start(context.Background(), cfg, slog.Default())
	if err == nil {
		fmt.Println(s.URL())
		err = s.Wait(context.Background())
	}
	log.Fatal(err)
}
