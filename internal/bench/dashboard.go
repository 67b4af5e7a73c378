package bench

import (
	"context"

	"github.com/iceblink/iceblink/internal/sample"
)

// dashboard measures the panels that the demo shows.
func dashboard(ctx context.Context, l *lab) ([]Measurement, error) {
	for _, r := range sample.DashboardReflections {
		if err := l.create(ctx, r); err != nil {
			return nil, err
		}
	}
	return l.panels(ctx, sample.Dashboard)
}
