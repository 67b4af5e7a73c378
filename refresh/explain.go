package refresh

import (
	"fmt"

	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

// Forecast is how a reflection would refresh after one kind of change.
type Forecast struct {
	Change string
	Mode   Mode
	Reason string
}

// Forecasts says beforehand how a reflection would refresh.
func Forecasts(session *planner.Session, r *reflections.Reflection, bound *planner.Bound) []Forecast {
	var forecasts []Forecast
	tables := session.Sources(bound)
	for _, table := range tables {
		for _, change := range []plan.Change{{Added: true}, {Added: true, Removed: true}} {
			verb := "append to"
			if change.Removed {
				verb = "delete or update in"
			}
			forecast := Forecast{Change: verb + " " + planner.DisplayName(table.Name()), Mode: Incremental}
			if terms, err := session.Derive(bound, map[string]plan.Change{table.UUID(): change}); err != nil {
				forecast.Mode, forecast.Reason = Full, err.Error()
			} else {
				forecast.Reason = string(planner.MethodFor(bound.Shape, terms))
			}
			forecasts = append(forecasts, forecast)
		}
	}
	if len(tables) > 1 {
		several := Forecast{fmt.Sprintf("changes to several of the %d tables", len(tables)), Full, "multi_table is 'full'"}
		if r.Options.DeltaJoins {
			several.Mode, several.Reason = Incremental, "multi_table is 'incremental', so each table's change is applied as above"
		}
		forecasts = append(forecasts, several)
	}
	return forecasts
}
