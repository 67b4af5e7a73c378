package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

const (
	maxIdleConns       = 64
	maxIdlePerZone     = 2
	maxPreparedPerConn = 256
	interruptInterval  = 2 * time.Millisecond
)

// conn is a connection, owned by one statement from acquire to release.
type conn struct {
	handle   capi.Connection
	arrow    capi.ArrowOptions
	prepared *simplelru.LRU[string, *prepared]
	epoch    uint64 // That of all the prepared statements.
	unwatch  func()
	mode     mode
	meter    *engine.Meter
}

// mode is the session settings of a connection.
type mode string

const (
	plain     mode = ""
	asWritten mode = "SET SESSION enable_optimizer = false"
	metered   mode = "SET SESSION enable_progress_bar_print = false; SET SESSION enable_progress_bar = true"
	caching   mode = "SET SESSION parquet_metadata_cache = true"
	inZone    mode = "SET SESSION TimeZone = "
)

// acquire returns a connection that is interrupted when ctx ends. It never
// waits for another statement, so a caller that holds a result can run more.
// The most recently used connection goes first: its statements are prepared.
func (e *Engine) acquire(ctx context.Context, stmt engine.Statement) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m, meter := plain, engine.MeterOf(ctx)
	if stmt.AsWritten {
		m, meter = asWritten, nil
	} else if meter != nil {
		m = metered
	}
	if stmt.KeepFooters && e.hasRoomForFooters(ctx) {
		m = caching + "; " + m
	}
	if stmt.TimeZone != "" {
		m = inZone + mode(plan.QuoteText(stmt.TimeZone)) + "; " + m
	}
	c, err := e.takeConn(m)
	if err != nil {
		return nil, err
	}
	c.watch(ctx)
	if c.meter = meter; meter != nil {
		meter.Follow(c.progress)
	}
	return c, nil
}

func (c *conn) progress() float64 {
	progress := capi.QueryProgress(c.handle)
	percent, _, _ := capi.QueryProgressTypeMembers(&progress)
	return percent / 100
}

func (e *Engine) takeConn(m mode) (*conn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, fault.Errorf(fault.Unavailable, "the engine is closed")
	}
	if idle := e.idle[m]; len(idle) > 0 {
		e.idle[m] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	return connect(e.db, m)
}

func connect(db capi.Database, m mode) (*conn, error) {
	cache, err := simplelru.NewLRU(maxPreparedPerConn, func(_ string, p *prepared) { p.destroy() })
	if err != nil {
		return nil, err
	}
	c := &conn{prepared: cache, mode: m}
	if capi.Connect(db, &c.handle) == capi.StateError {
		return nil, errors.New("connect to DuckDB")
	}
	capi.ConnectionGetArrowOptions(c.handle, &c.arrow)
	if m != plain {
		result := new(capi.Result)
		defer capi.DestroyResult(result)
		if capi.Query(c.handle, string(m), result) == capi.StateError {
			defer c.close()
			return nil, fmt.Errorf("set up a connection: %s", capi.ResultError(result))
		}
	}
	return c, nil
}

func (e *Engine) release(c *conn) {
	c.unwatch()
	if c.meter != nil {
		c.meter.Follow(nil)
	}
	e.mu.Lock()
	idle := len(e.idle[c.mode])
	keep := !e.closed && idle < maxIdleConns && (idle < maxIdlePerZone || !strings.HasPrefix(string(c.mode), string(inZone)))
	if keep {
		e.idle[c.mode] = append(e.idle[c.mode], c)
	}
	e.mu.Unlock()
	if !keep {
		c.close()
	}
}

// watch interrupts c from when ctx ends until unwatch, after which no interrupt
// can reach the next owner. One interrupt is not enough: DuckDB forgets it
// whenever a statement starts.
func (c *conn) watch(ctx context.Context) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		for {
			capi.Interrupt(c.handle)
			select {
			case <-done:
				return
			case <-time.After(interruptInterval):
			}
		}
	})
	c.unwatch = func() {
		if !stop() {
			done <- struct{}{}
		}
	}
}

func (c *conn) close() {
	c.prepared.Purge()
	capi.DestroyArrowOptions(&c.arrow)
	capi.Disconnect(&c.handle)
}

// prepared is a statement that belongs to one connection.
type prepared struct {
	handle capi.PreparedStatement
	// layout is that of the last result. Arguments and replaced tables can
	// change a statement's types, so each result is checked against it.
	layout *layout
}

// prepare compiles exactly one statement.
func (c *conn) prepare(ctx context.Context, sql string) (*prepared, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	p := &prepared{}
	if capi.Prepare(c.handle, sql, &p.handle) == capi.StateError {
		defer p.destroy()
		return nil, classify(ctx, capi.PrepareError(p.handle))
	}
	return p, nil
}

// reuse returns the statement kept for sql, prepared since the given epoch.
func (c *conn) reuse(ctx context.Context, sql string, epoch uint64) (*prepared, error) {
	if c.epoch != epoch {
		// None can be used again, and most name tables that are gone.
		c.prepared.Purge()
		c.epoch = epoch
	}
	if p, ok := c.prepared.Get(sql); ok {
		return p, nil
	}
	p, err := c.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	c.prepared.Add(sql, p)
	return p, nil
}

func (p *prepared) destroy() { capi.DestroyPrepare(&p.handle) }

// checkText refuses SQL that a C string would silently cut short.
func checkText(sql string) error {
	if i := strings.IndexByte(sql, 0); i >= 0 {
		return fault.Errorf(fault.Syntax, "the statement has a NUL character at byte %d", i)
	}
	return nil
}
