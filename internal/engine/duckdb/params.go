package duckdb

import (
	"context"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/plan"
)

// ParamTypes returns the type that a query implies for each of $1 to $count,
// without running it. It is plan.NullType where the query leaves that open.
func (e *Engine) ParamTypes(ctx context.Context, query string, count int) ([]plan.Type, error) {
	s, err := e.open(ctx, engine.Statement{SQL: query, AsWritten: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	types := make([]plan.Type, count)
	for i := range types {
		types[i] = plan.NullType
		index := capi.IdxT(i + 1)
		if id := capi.ParamType(s.prepared.handle, index); id != capi.TypeInvalid && id != capi.TypeAny {
			types[i] = plan.Type(e.readType(capi.ParamLogicalType(s.prepared.handle, index)).name)
		}
	}
	return types, nil
}
