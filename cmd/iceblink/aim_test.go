package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const aimEnv = "ICEBLINK_TEST_AIM"

// aim is a file that tells a test's server when to kill itself. A timer alone
// would seldom meet the short phases, such as compaction.
type aim string

func newAim(t *testing.T) aim {
	file := filepath.Join(t.TempDir(), "aim")
	t.Setenv(aimEnv, file)
	return aim(file)
}

// at has the server die when it has been seen so many times with a stack that matches.
func (a aim) at(t *testing.T, pattern string, sightings int) {
	require.NoError(t, os.WriteFile(string(a)+".new", fmt.Append(nil, sightings, " ", pattern), 0o600))
	require.NoError(t, os.Rename(string(a)+".new", string(a)))
}

func (a aim) hit() bool {
	_, err := os.Stat(string(a))
	return err != nil
}

// watch runs in the server.
func (a aim) watch() {
	order, err := os.ReadFile(string(a))
	for ; err != nil; order, err = os.ReadFile(string(a)) {
		time.Sleep(5 * time.Millisecond)
	}
	count, pattern, _ := strings.Cut(string(order), " ")
	phase, stacks := regexp.MustCompile(pattern), make([]byte, 1<<20)
	for left, _ := strconv.Atoi(count); left > 0; {
		time.Sleep(time.Millisecond)
		if phase.Match(stacks[:runtime.Stack(stacks, true)]) {
			left--
		}
	}
	self, _ := os.FindProcess(os.Getpid())
	_ = os.Remove(string(a))
	_ = self.Kill()
}
