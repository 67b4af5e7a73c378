package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/iceblink/iceblink/"

// layers lists the packages from the top down. Each takes in its subdirectories,
// unless one of those is listed itself.
var layers = []string{
	"cmd/iceblink",
	"internal/interop",
	"internal/bench",
	"internal/sample",
	"internal/server",
	"api",
	"web",
	"internal/client",
	"internal/load",
	"internal/query",
	"scheduler",
	"reflections/advisor",
	"refresh",
	"internal/planner",
	"rewrite",
	"reflections",
	"internal/csvfield",
	"internal/arrowjson",
	"internal/engine",
	"catalog",
	"internal/store",
	"internal/plan",
	"internal/memo",
	"internal/units",
	"internal/fault",
	"internal/version",
	"internal/testenv",
	"internal/layers",
}

// depth returns the index of a package's layer, or -1.
func depth(pkg string) int {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if i := slices.Index(layers, pkg); i >= 0 {
			return i
		}
	}
	return -1
}

// Tests may import upwards, since they use real parts.
func TestImportsPointDown(t *testing.T) {
	root, imports := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if base := entry.Name(); entry.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || base == "node_modules") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		require.NoError(t, err)
		own := depth(path.Dir(name))
		assert.GreaterOrEqual(t, own, 0, "%s is in no layer", name)
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			if pkg, ours := strings.CutPrefix(imported, module); ours {
				imports++
				assert.GreaterOrEqual(t, depth(pkg), own, "%s imports %s, which is above it", name, pkg)
			}
		}
		return nil
	})
	require.NoError(t, err)
	assert.NotZero(t, imports)
}
