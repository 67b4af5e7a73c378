package flight

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/iceblink/iceblink/internal/fault"
)

// CodeTrailer holds the fault.Code of a failed call, which says more than its gRPC status.
const CodeTrailer = "iceblink-code"

var statusCodes = map[fault.Code]codes.Code{
	fault.Syntax:          codes.InvalidArgument,
	fault.InvalidQuery:    codes.InvalidArgument,
	fault.InvalidInput:    codes.InvalidArgument,
	fault.Execution:       codes.InvalidArgument,
	fault.Unauthenticated: codes.Unauthenticated,
	fault.Forbidden:       codes.PermissionDenied,
	fault.NotFound:        codes.NotFound,
	fault.AlreadyExists:   codes.AlreadyExists,
	fault.Conflict:        codes.Aborted,
	fault.LimitExceeded:   codes.ResourceExhausted,
	fault.Overloaded:      codes.ResourceExhausted,
	fault.Unsupported:     codes.Unimplemented,
	fault.Cancelled:       codes.Canceled,
	fault.Unavailable:     codes.Unavailable,
	fault.Timeout:         codes.DeadlineExceeded,
	fault.Corrupt:         codes.DataLoss,
}

// maxStatusBytes keeps a message that quotes long input within the 8 KiB of
// trailers that some clients accept, even if every byte needs an escape.
const maxStatusBytes = 2000

// status turns err into a gRPC status, and logs it if the fault is on our side.
func (s *Server) status(ctx context.Context, err error) error {
	code := fault.CodeOf(err)
	if _, isStatus := status.FromError(err); err == nil || isStatus && code == fault.Internal {
		return err
	}
	grpcCode, ok := statusCodes[code]
	if !ok {
		grpcCode = codes.Internal
	}
	if code == fault.Internal || code == fault.Corrupt || code == fault.Unavailable {
		method, _ := grpc.Method(ctx)
		s.Log.Error("a Flight call failed", "method", method, "code", code, "error", err)
	}
	_ = grpc.SetTrailer(ctx, metadata.Pairs(CodeTrailer, string(code))) // A client that is gone cannot be told.
	message := err.Error()
	if len(message) > maxStatusBytes {
		message = string([]rune(message[:maxStatusBytes])) + "…"
	}
	return status.Error(grpcCode, message)
}

func invalid(format string, args ...any) error {
	return fault.Errorf(fault.InvalidInput, format, args...)
}
