package rest_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/server"
)

// busy computes without end, and yields no row.
const busy = "SELECT sum(range) FROM range(1000000000000000)"

func (a answer) pastLimit() answer {
	a.Helper()
	return a.fails(http.StatusRequestEntityTooLarge, fault.LimitExceeded)
}

func TestSizeAndNesting(t *testing.T) {
	admin := start(t)
	padded := func(bytes int) string { return "SELECT 1 --" + strings.Repeat("x", bytes-len("SELECT 1 --")) }
	admin.run(padded(syntax.MaxBytes))
	admin.try(padded(syntax.MaxBytes + 1)).pastLimit()
	admin.get("/queries").has("*.clipped", "[true true]")

	oversized := object{"sql": strings.Repeat("x", 16<<20)}
	admin.send("POST /query", oversized).pastLimit()
	admin.send("POST /validate", oversized).pastLimit()

	nested := func(levels int) string {
		return "SELECT " + strings.Repeat("(", levels) + "1" + strings.Repeat(")", levels)
	}
	admin.run(nested(syntax.MaxNesting)).has("rows", "[[1]]")
	admin.try(nested(syntax.MaxNesting + 1)).pastLimit()

	// These nest without parentheses.
	for _, sql := range []string{"SELECT 1" + strings.Repeat(" + 1", 20_000), "SELECT " + strings.Repeat("NOT ", 20_000) + "true"} {
		assert.Equal(t, 4, admin.try(sql).status/100)
	}
}

func TestTimeLimit(t *testing.T) {
	admin := start(t)
	admin.ok("POST /query", object{"sql": "SELECT 1", "timeout": "1h"})
	reply := admin.send("POST /query", object{"sql": busy, "timeout": "20ms"}).fails(http.StatusGatewayTimeout, fault.Timeout)
	assert.Contains(t, reply.body, "limit of 20ms")
	admin.get("/queries").has("0.state", "failed", "0.error_code", "timeout")

	hasty := start(t, func(cfg *server.Config) { cfg.Limits.Timeout = 50 * time.Millisecond })
	hasty.send("POST /query", object{"sql": busy, "timeout": "1h"}).fails(http.StatusGatewayTimeout, fault.Timeout)
	hasty.send("POST /explain", object{"sql": "PIVOT (" + busy + ") AS t(n) ON n"}).fails(http.StatusGatewayTimeout, fault.Timeout)
}

func TestTurnsAndQueue(t *testing.T) {
	admin := start(t, func(cfg *server.Config) { cfg.Limits.Running, cfg.Limits.Queued = 2, 2 })
	_, leaveFirst := admin.hold()
	admin.run("SELECT 1")
	_, leaveSecond := admin.hold()
	defer leaveSecond()

	submit := func(sql string) string { return admin.ok("POST /queries", object{"sql": sql}).text("id") }
	waiting, withdrawn := submit("SELECT 2"), submit("SELECT 3")
	admin.get("/queries?limit=4").has("*.state", "[queued queued running succeeded]")
	for _, route := range []string{"POST /query", "POST /queries", "POST /explain"} {
		refused := admin.send(route, object{"sql": "SELECT 4"}).fails(http.StatusTooManyRequests, fault.Overloaded)
		assert.Equal(t, "1", refused.header.Get("Retry-After"))
	}
	admin.ok("POST /queries/"+withdrawn+"/cancel", nil)
	admin.send("GET /queries/"+withdrawn+"/rows", nil).fails(499, fault.Cancelled)
	admin.send("POST /query", object{"sql": "SELECT 5", "timeout": "10ms"}).fails(http.StatusGatewayTimeout, fault.Timeout)

	leaveFirst()
	admin.get("/queries/"+waiting+"/rows").has("rows", "[[2]]")
	admin.get("/queries?state=cancelled&search=range").has("*.sql", "["+endless+"]")
	// Failures give their turns back too.
	for range 3 {
		admin.try("SELECT nope").fails(http.StatusBadRequest, fault.InvalidQuery)
		admin.try("SELECT if(range < 3000, '1', 'x')::INT FROM range(4000)").fails(http.StatusUnprocessableEntity, fault.Execution)
	}
}

func TestCancelStopsAQueryThatYieldsNothing(t *testing.T) {
	admin := start(t)
	id := admin.ok("POST /queries", object{"sql": busy}).text("id")
	admin.get("/queries/"+id).has("state", "running")
	admin.ok("POST /queries/"+id+"/cancel", nil)
	admin.await("/queries/"+id, "state", "cancelled")
	admin.ok("POST /queries/"+id+"/cancel", nil)
	admin.send("POST /queries/unknown/cancel", nil).notFound()
}

func TestCancelFreesTheTurnOfAClientThatDoesNotRead(t *testing.T) {
	admin := start(t, func(cfg *server.Config) { cfg.Limits.Running = 1 })
	_, leave := admin.hold()
	defer leave()
	// The rows stop once the connection's buffers are full.
	for rows := ""; rows != admin.get("/queries").text("0.rows"); time.Sleep(200 * time.Millisecond) {
		rows = admin.get("/queries").text("0.rows")
	}
	admin.ok("POST /queries/"+admin.get("/queries").text("0.id")+"/cancel", nil)
	admin.await("/queries", "0.state", "cancelled")
	admin.run("SELECT 1")
}

func TestLeavingStopsAQueryThatYieldsNothing(t *testing.T) {
	admin := start(t)
	body := fmt.Sprintf(`{"sql": %q}`, busy)
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(admin.server.URL(), "http://"))
	require.NoError(t, err)
	_, err = fmt.Fprintf(connection, "POST /api/v1/query HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", admin.token, len(body), body)
	require.NoError(t, err)
	admin.await("/queries", "0.state", "running")
	require.NoError(t, connection.Close())
	admin.await("/queries", "0.state", "cancelled")
}

func TestMemoryLimit(t *testing.T) {
	admin := start(t, func(cfg *server.Config) { cfg.MemoryLimit, cfg.Threads = 64<<20, 1 })
	// The sort holds about twice the limit, and spills.
	admin.run("SELECT count(n), max(length(s)) FROM (SELECT row_number() OVER (ORDER BY -range) AS n, repeat('x', 200) || range AS s FROM range(500000))").
		has("rows", "[[500000 206]]")
	admin.try("SELECT length(list(repeat('x', 200) || range)) FROM range(5000000)").pastLimit()
	admin.run("SELECT 1")
}

func TestAsynchronousResultsAreBounded(t *testing.T) {
	admin := start(t, func(cfg *server.Config) { cfg.Limits.SpoolSize = 1 << 20 })
	submit := func() string {
		return "/queries/" + admin.ok("POST /queries", object{"sql": "FROM range(80000)"}).text("id")
	}
	first := submit()
	admin.get(first+"/rows?offset=79999").has("rows", "[[79999]]")
	second := submit()
	admin.send("GET "+second+"/rows", nil).pastLimit()
	admin.get(second).has("state", "failed", "error_code", "limit_exceeded")
	admin.ok("DELETE "+first+"/rows", nil)
	admin.send("GET "+first+"/rows", nil).notFound()
	admin.get(submit()+"/rows?limit=1").has("rows", "[[0]]")

	brief := start(t, func(cfg *server.Config) { cfg.Limits.SpoolAge = time.Millisecond })
	rows := "GET /queries/" + brief.ok("POST /queries", object{"sql": "SELECT 1"}).text("id") + "/rows"
	assert.Eventually(t, func() bool { return brief.send(rows, nil).status == http.StatusNotFound }, time.Minute, 5*time.Millisecond)
}
