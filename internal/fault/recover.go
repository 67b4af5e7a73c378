package fault

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Recover, when deferred, turns a panic into an error. The stack goes only to the log.
func Recover(log *slog.Logger, err *error) {
	if bug := recover(); bug != nil {
		log.Error("recovered from a panic", "panic", bug, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error: %v", bug)
	}
}
