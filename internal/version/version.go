package version

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker for an archive built with "make dist".
var release string

// Number returns a semantic version, such as 1.2.0. Outside a release it is the
// one that Go derived from the commit, if it could.
func Number() string {
	number := release
	if info, ok := debug.ReadBuildInfo(); number == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		number = info.Main.Version
	}
	if number == "" {
		return "0.0.0-dev"
	}
	return strings.TrimPrefix(number, "v")
}
