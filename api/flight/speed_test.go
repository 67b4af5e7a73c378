package flight_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/iceblink/iceblink/internal/client"
	"github.com/iceblink/iceblink/internal/server/servertest"
)

func BenchmarkQuery(b *testing.B) {
	s, rest := servertest.Start(b, servertest.Config(b))
	for _, sql := range shop {
		servertest.Rows(b, rest, sql)
	}
	c, err := flightsql.NewClient(s.FlightAddr(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(b, err)
	defer c.Close()
	const filtered = "SELECT region, count(*) AS n, sum(quantity) AS quantity FROM shop.orders WHERE region <> '%d' GROUP BY 1 ORDER BY 1"
	b.Run("REST", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			_, err := rest.Query(b.Context(), client.Request{SQL: fmt.Sprintf(filtered, n), NoCache: true})
			require.NoError(b, err)
		}
	})
	b.Run("Flight", func(b *testing.B) {
		ctx := as(b.Context(), s.Token(), "cache", "false")
		for n := 0; b.Loop(); n++ {
			info, err := c.Execute(ctx, fmt.Sprintf(filtered, n))
			require.NoError(b, err)
			reader, err := c.DoGet(ctx, info.GetEndpoint()[0].GetTicket())
			require.NoError(b, err)
			for reader.Next() {
			}
			require.NoError(b, reader.Err())
			reader.Release()
		}
	})
}
