package advisor

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDistinctValuesAreEstimatedFromASample(t *testing.T) {
	const rows, chance = 1_000_000, 0.02
	random := rand.New(rand.NewPCG(1, 2))
	for _, values := range []float64{10, 5000, 200_000, 1e9} {
		for _, skew := range []float64{1, 1.5} {
			all, drawn := map[uint64]bool{}, []uint64{}
			for range rows {
				value := uint64(values * math.Pow(random.Float64(), skew))
				if all[value] = true; random.Float64() < chance {
					drawn = append(drawn, value)
				}
			}
			assert.InDelta(t, 0, math.Log2(distinctIn(drawn, chance)/float64(len(all))), 1, "%g values with skew %g", values, skew)
		}
	}
}
