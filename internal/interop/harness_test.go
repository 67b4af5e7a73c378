package interop

import (
	"encoding/json"
	"maps"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/testenv"
)

// outsider is PyIceberg, connected to a catalog.
type outsider struct {
	t        *testing.T
	requests *json.Encoder
	replies  *json.Decoder
}

func startOutsider(t *testing.T, layers ...map[string]string) *outsider {
	properties := map[string]string{}
	for _, layer := range layers {
		maps.Copy(properties, layer)
	}
	encoded, err := json.Marshal(properties)
	require.NoError(t, err)
	python := exec.Command(testenv.Need(t, "PYTHON"), "testdata/outsider.py", string(encoded))
	python.Stderr = t.Output()
	in, err := python.StdinPipe()
	require.NoError(t, err)
	out, err := python.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, python.Start())
	t.Cleanup(func() {
		assert.NoError(t, in.Close())
		_ = python.Wait() // A failure has shown already, as a missing reply.
	})
	replies := json.NewDecoder(out)
	replies.UseNumber()
	return &outsider{t, json.NewEncoder(in), replies}
}

// ask calls a function of testdata/outsider.py.
func ask[T any](o *outsider, request ...any) (reply T) {
	o.t.Helper()
	require.NoError(o.t, o.requests.Encode(request))
	require.NoError(o.t, o.replies.Decode(&reply), request)
	return reply
}

func (o *outsider) do(request ...any) { o.t.Helper(); ask[any](o, request...) }

func (o *outsider) read(table string, condition ...any) []map[string]any {
	o.t.Helper()
	return ask[[]map[string]any](o, append([]any{"read", table}, condition...)...)
}
