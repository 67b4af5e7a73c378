package duckdb

import (
	"context"
	"unicode/utf8"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

func (p *prepared) bind(ctx context.Context, args []plan.Value) error {
	// A kept statement must not run with the arguments of its last use.
	capi.ClearBindings(p.handle)
	for i, arg := range args {
		value, err := nativeValue(arg)
		if err != nil {
			return err
		}
		state := capi.BindValue(p.handle, capi.IdxT(i+1), value)
		capi.DestroyValue(&value)
		if state == capi.StateError {
			return classify(ctx, capi.PrepareError(p.handle))
		}
	}
	return nil
}

func nativeValue(v plan.Value) (capi.Value, error) {
	wide := capi.NewHugeInt(uint64(v.Int), v.Int>>63)
	switch v.Type {
	case plan.Boolean:
		return capi.CreateBool(v.Int != 0), nil
	case plan.TinyInt:
		return capi.CreateInt8(int8(v.Int)), nil
	case plan.SmallInt:
		return capi.CreateInt16(int16(v.Int)), nil
	case plan.Integer:
		return capi.CreateInt32(int32(v.Int)), nil
	case plan.BigInt:
		return capi.CreateInt64(v.Int), nil
	case plan.HugeInt:
		return capi.CreateHugeInt(wide), nil
	case plan.Float:
		return capi.CreateFloat(float32(v.Float)), nil
	case plan.Double:
		return capi.CreateDouble(v.Float), nil
	case plan.Date:
		return capi.CreateDate(capi.NewDate(int32(v.Int))), nil
	case plan.Timestamp:
		return capi.CreateTimestamp(capi.NewTimestamp(v.Int)), nil
	case plan.TimestampTZ:
		return capi.CreateTimestampTZ(capi.NewTimestamp(v.Int)), nil
	case plan.Varchar:
		if !utf8.ValidString(v.Text) {
			return capi.Value{}, fault.Errorf(fault.InvalidInput, "the text %q is not valid UTF-8", v.Text)
		}
		return capi.CreateVarcharLength(v.Text, capi.IdxT(len(v.Text))), nil
	}
	if precision, scale, ok := v.Type.Decimal(); ok {
		if value := capi.CreateDecimal(capi.NewDecimal(uint8(precision), uint8(scale), wide)); value.Ptr != nil {
			return value, nil
		}
	}
	return capi.Value{}, fault.Errorf(fault.Unsupported, "cannot bind an argument of type %s", v.Type)
}
