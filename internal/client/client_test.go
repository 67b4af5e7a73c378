package client

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitKeepsHintsAndStrings(t *testing.T) {
	statements, err := Split("-- first;\nSELECT ';'; /*+ no_reflections */ SELECT 2;;\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"SELECT ';'", "SELECT 2 /*+ no_reflections */"}, statements)
}

func TestComplete(t *testing.T) {
	for input, want := range map[string]bool{
		"": true, "SELECT 1;": true, "SELECT 1; -- done": true,
		"SELECT": false, "SELECT ';": false, "SELECT 1 -- ;": false, "SELECT 1; SELECT": false,
	} {
		assert.Equal(t, want, Complete(input), input)
	}
}

func TestEveryCutOfAReplyIsAnError(t *testing.T) {
	const whole = `{"id":"q","columns":[{"name":"n","type":"BIGINT"}],"rows":[[12],[null]],"new":{},"elapsed_ms":0.7}`
	for end := range len(whole) {
		_, err := Decode(strings.NewReader(whole[:end]), Collect)
		assert.Error(t, err, whole[:end])
	}
	reply, err := Decode(strings.NewReader(whole), Collect)
	require.NoError(t, err)
	assert.Equal(t, "12", reply.Text("n"))
	assert.True(t, reply.Rows[1][0].IsNull())
}

func TestOneLineMeansTheSame(t *testing.T) {
	assert.Equal(t, "SELECT a>=1, ' x  y' FROM t /*+ no_reflections */; SELECT 2;",
		OneLine("SELECT /*+ no_reflections */ a>=1, -- why\n\t' x  y'\nFROM t;\nSELECT 2;\n"))
	assert.Empty(t, OneLine("SELECT 'a\nb';"))
}
