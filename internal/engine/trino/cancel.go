package trino

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

const cancelTimeout = 5 * time.Second

type pageKey struct{}

// pager notes the page that each statement last asked for. The client does not
// always tell the cluster of a statement that it gives up, and a DELETE of that page does.
type pager struct{ http.RoundTripper }

func (p pager) RoundTrip(request *http.Request) (*http.Response, error) {
	if last, ok := request.Context().Value(pageKey{}).(*atomic.Pointer[http.Request]); ok && request.Method == http.MethodGet {
		last.Store(request)
	}
	return p.RoundTripper.RoundTrip(request)
}

// watch returns the context for one statement, and a function that stops it on the cluster.
func (e *Engine) watch(ctx context.Context) (_ context.Context, stop func()) {
	last := new(atomic.Pointer[http.Request])
	return context.WithValue(ctx, pageKey{}, last), func() {
		page := last.Load()
		if page == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer cancel()
		request := page.Clone(ctx)
		request.Method = http.MethodDelete
		// Failing that, Trino abandons the statement after a few minutes.
		if response, err := e.transport.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}
}
